/* Refuses a placed task that could never be done, and reserves what it needs. */
#pragma once

#include "compute/engine/state.h"

/* On success the task has its device and its memory. On failure it may have `wanted_bytes`. */
bool admit_task(struct job_task *task, const struct needs *needs, struct error *err);
