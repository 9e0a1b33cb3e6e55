/*
 * The host memory budget. Bodies take theirs as they arrive, from a capped share, and are refused
 * if it is not there. A job takes all the rest at once and may wait for it, so no two jobs ever
 * wait for each other. One thread at a time.
 */
#pragma once

#include <stddef.h>

#include "compute/base/error.h"

struct budget {
    size_t limit;
    size_t bodies, jobs, answers;
};

enum budget_verdict {
    BUDGET_TAKEN,
    BUDGET_WAIT,  /* Until jobs end or answers are sent. */
    BUDGET_STUCK, /* The bodies of waiting jobs are in the way, and only a refusal frees one. */
};

size_t budget_used(const struct budget *budget);

bool budget_take_body(struct budget *budget, size_t bytes, struct error *err);

/* ERR_TOO_LARGE for a job that would not fit even alone; `bytes` includes its body. */
bool budget_could_fit(const struct budget *budget, size_t bytes, struct error *err);

enum budget_verdict budget_take_job(struct budget *budget, size_t bytes);
