/*
 * The threads that serve tasks. Each lane has a worker of its own. The CPU has more workers than
 * cores, so that light tasks never wait for long ones, and a task that pauses keeps its worker.
 */
#pragma once

#include "compute/engine/state.h"

/* A task's time on a core is counted this often. A light one that lasts longer needs a core. */
#define SLICE_SECONDS 2e-3

/* Without the lock. `device` is NULL for the CPU. Stop the pool even on failure. */
bool thread_pool_start(struct thread_pool *pool, struct engine *engine, struct device *device,
                       int count, struct error *err);

/* Without the lock, once the engine is stopping. False if a worker is still stuck at `until`. */
bool thread_pool_stop(struct thread_pool *pool, struct engine *engine, double until);

/* These two count the time that the task waits. */
void task_enqueue(struct job_task *task, struct queue *queue, double seconds);
void task_dequeue(struct job_task *task);

/* Each queues the task and has a worker see to it. `seconds` is how long it should take there. */
void send_to_any_worker(struct job_task *task);
void send_to_lanes(struct job_task *task, double seconds);

/* Likewise, but true if the task has a core at once, for a caller that `may_keep` it. */
bool send_to_cores(struct job_task *task, double seconds, bool may_keep);

bool task_has_core(const struct job_task *task);

/* Frees the task's core or lane, if it has one. */
void task_release_slot(struct job_task *task);

/* Has a task that waits go straight to its end. Any other notices by its deadline. */
void task_dismiss(struct job_task *task);
