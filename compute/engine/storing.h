/* Tasks that wait for the store's disk, to load their group or to make their change durable. */
#pragma once

#include "compute/engine/state.h"

/* Without the lock: asks for as much of the job's group as it needs, if it has one. */
void job_lease_group(struct queued_job *job);

/* Without the lock. It may be called again. */
void job_end_lease(struct queued_job *job);

/* True if the job's lease is waiting. The task then does too, with neither a core nor a worker. */
bool task_waits_for_store(struct job_task *task);

/* Without the lock: the store's `wake`, whose context is the engine. */
void wake_tasks_after_store(void *context);
