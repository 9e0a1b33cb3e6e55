/* The engine owns the devices, the store and the budgets, and runs jobs. Any thread may call. */
#pragma once

#include "compute/base/arena.h"
#include "compute/engine/job.h"
#include "compute/engine/report.h"
#include "compute/engine/settings.h"

/* Returns once the CPU serves; other devices open in the background. */
struct engine *engine_open(const struct engine_settings *settings, struct error *err);

/* Waits until no device is still starting. */
void engine_await_devices(struct engine *engine);

/*
 * Finishes every accepted job, then frees everything. False if a call hangs: then nothing is freed,
 * and the settings and the jobs' callbacks may still be used.
 */
bool engine_close(struct engine *engine);

/* For /health and /ready; the error says what is wrong. Neither waits for a job or a device. */
bool engine_is_healthy(struct engine *engine, struct error *why_not);
bool engine_is_ready(struct engine *engine, struct error *why_not);

/* False once the engine can no longer become ready. */
bool engine_is_fit(struct engine *engine, struct error *why_not);

void engine_status(struct engine *engine, struct engine_status *status);

/* Whether a job would be accepted now, so that a refusal need not wait for its body. */
bool engine_has_room(struct engine *engine, bool high_priority, struct error *err);

/* Never blocks. After a refusal (ERR_OVERLOADED), none of the job's callbacks is called. */
bool engine_submit(struct engine *engine, struct job *job, struct error *err);

/* The pool for bodies and answers. */
struct buffer_pool *engine_pool(struct engine *engine);

bool engine_has_asset(const struct engine *engine, const char *name);

/* Counts a body against its share of the memory budget; never blocks. */
bool engine_reserve_body(struct engine *engine, size_t bytes, struct error *err);

/* In a job's `answer`: counts `bytes` until they are sent, in the place of `counted_bytes`. */
void engine_charge_answer(struct engine *engine, const struct job_result *result, size_t bytes);

/* Each gives back what the matching call above took. */
void engine_return_body(struct engine *engine, size_t bytes);
void engine_return_answer(struct engine *engine, size_t bytes);

/* A group's images, by name, in `arena`. */
bool engine_list_group(struct engine *engine, const char *group, struct arena *arena,
                       struct stored_info **images, int *count, struct error *err);
