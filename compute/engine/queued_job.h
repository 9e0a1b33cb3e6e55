/* A job from its acceptance to its release: the queue, turns on stored images, tasks, retries. */
#pragma once

#include "compute/engine/state.h"

/* Whether the queue would take another job. */
bool jobs_have_room(const struct engine *engine, bool urgent, struct error *err);

/* Queues the job with its first task, unless it is refused. */
bool job_accept(struct engine *engine, struct job *submitted, struct error *err);

/* Moves a job that has not started between the two kinds of waiting ones. */
void job_set_urgency(struct queued_job *job, bool urgent);

/* A task that nobody serves yet. NULL when out of memory. */
struct job_task *job_add_task(struct queued_job *job, int input, enum phase phase);

/* The oldest of its tasks that have not ended. A job without an answer always has one. */
struct job_task *job_first_task(const struct queued_job *job);

/* Starts a new task in the place of this one, if another device may have it. */
bool job_retry(struct job_task *task);

/* True for the first caller alone, who must then call job_answer(), without the lock. */
bool job_claim(struct queued_job *job);
void job_answer(struct queued_job *job, const struct job_result *result);

/* Notes that a task has stopped working. A job is running until all of its tasks have. */
void job_end_task(struct job_task *task);

/* Without the lock: frees a task that has ended, and with the last one its job. */
void job_free_task(struct job_task *task);
