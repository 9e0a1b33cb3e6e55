/* Which tasks get memory from the budget, and when. */
#pragma once

#include "compute/engine/state.h"

/* A quota for a task, with what it may take before it has asked. It needs no lock. */
void memory_init_quota(struct job_task *task);

/* ERR_TOO_LARGE if the task could never have that much. */
bool memory_could_fit(struct job_task *task, size_t bytes, struct error *err);

/*
 * Raises the task's reservation to `bytes`, if that can be had now. If not, the error is
 * ERR_TOO_LARGE, or else the task has `wanted_bytes` to wait for.
 */
bool memory_reserve(struct job_task *task, size_t bytes, struct error *err);

/*
 * As memory_reserve(), for a task that has just been placed. While memory is scarce, one that
 * would only wait for a core is held back instead, so that the memory stays free for shorter ones.
 */
bool memory_admit(struct job_task *task, size_t bytes, struct error *err);

/* Whether the task may keep its plan while it waits, which is then counted. */
bool memory_park_plan(struct job_task *task);

/* Gives up the reservation. Once the task has its `wanted_bytes`, any worker goes on with it. */
void memory_wait(struct job_task *task);

void memory_release(struct job_task *task);

/* Lets in those that wait, as far as the budget goes. */
void memory_grant(struct engine *engine);

/* Without the lock, after a reservation: idle buffers give way to it. `used` is the budget's. */
void memory_trim_pool(struct engine *engine, size_t used);
