/* Puts the engine's state before the scheduler, and refuses tasks that have no place. */
#pragma once

#include "compute/engine/state.h"

/* Whether any device may have the task, but for those in `excluded`, a bit for each. */
bool placement_has_other_device(const struct job_task *task, uint32_t excluded);

/* Without the lock: sets a planned task's workload, placement and decoder. */
bool placement_choose(struct job_task *task, const struct needs *needs, struct error *err);
