/*
 * A job with many inputs. Only a window of them have tasks at any time, so a batch holds one place
 * in the queue, and no more pixels than that window's.
 */
#pragma once

#include "compute/engine/state.h"

/* Without the lock: the work of PHASE_SHARE, after which the other inputs get their tasks. */
bool batch_open(struct job_task *first, struct error *err);

/* Likewise, once the stack on a device is lost: every input is done anew, without one. */
bool batch_begin_again(struct job_task *first, struct error *err);

/*
 * Takes over what became of the task's input, or its download, and issues the next. True if the
 * batch can be answered: all inputs are done, or the task has an error that fails the job.
 */
bool batch_finish_input(struct job_task *task);

/* Without the lock, once all inputs are done. */
struct job_result batch_result(const struct queued_job *job);
