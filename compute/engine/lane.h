/* What a lane does for the tasks that it has taken. */
#pragma once

#include "compute/engine/state.h"

/*
 * Without the lock. Performs PHASE_RUN or PHASE_DOWNLOAD for `first` and the rest of its group, and
 * leaves a failure in that task's `err`. The lane is idle afterwards.
 */
void lane_run_group(struct worker *worker, struct job_task *first);
