/* Puts the engine's state before the scheduler, and refuses tasks that have no place. */
#pragma once

#include "compute/engine/state.h"

/* Whether any device may have the task, but for those in `excluded`, a bit for each. */
bool placement_has_other_device(const struct job_task *task, uint32_t excluded);

/* Says why no device that has this name, or NULL for any, is ready. */
void placement_explain_unavailable(const struct engine *engine, const char *name,
                                   struct error *err);

/* The rest are without the lock. */

/* Before planning: has the input shrunk on load if it may be, unless a device should decode it. */
void placement_choose_scale(struct job_task *task);

/* A planned task's device and what it will take there. */
struct choice {
    struct device *device;
    size_t bytes;         /* The least host memory. */
    size_t likely_bytes;  /* As in struct needs. */
    double least_seconds; /* On the device that is best for it, if the machine were idle. */
};

/* Also sets the task's workload, placement and decoder. */
bool placement_choose(struct job_task *task, struct choice *choice, struct error *err);

/* ERR_TOO_LARGE for what plainly cannot end in time. `what` is "job" or "batch". */
bool placement_check_time(const struct engine *engine, const char *what, double least_seconds,
                          struct error *err);
