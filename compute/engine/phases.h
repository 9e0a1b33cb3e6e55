/* What a task does in each of its phases, but for those on a device. */
#pragma once

#include "compute/engine/state.h"

/* Without the lock. After a failure the task may have `wanted_bytes`, to wait for. */
bool phase_perform(struct worker *worker, struct job_task *task, struct error *err);

/* The one that follows the task's present phase, once that has succeeded. */
enum phase phase_after(const struct job_task *task);
