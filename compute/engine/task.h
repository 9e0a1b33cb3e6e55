/* A task's way from one phase to the next, and to its end. */
#pragma once

#include "compute/engine/state.h"

/* Without the lock: takes the task as far as this worker can. */
void task_serve(struct worker *worker, struct job_task *task);
