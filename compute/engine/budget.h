/*
 * The host memory budget. Bodies take theirs as they arrive, from a capped share, and are refused
 * if it is not there. A task takes all that it needs at once, and holds none while it waits, so no
 * two ever wait for each other. One thread at a time.
 */
#pragma once

#include <stddef.h>

#include "compute/base/error.h"

struct budget {
    size_t limit;
    size_t bodies, jobs, answers;
    size_t parked;    /* Held by jobs that may still need more: a batch's answers, small plans. */
    size_t overdraft; /* The store's, from replaced revisions that jobs still read. */
    size_t passed, small; /* The shares of `jobs` that were taken out of turn. */
};

enum budget_verdict {
    BUDGET_TAKEN,
    BUDGET_WAIT,  /* Until jobs end or answers are sent. */
    BUDGET_STUCK, /* What waiting jobs hold is in the way, and only a refusal frees that. */
};

/* What one task has of `jobs`. A zeroed one is empty. */
struct reservation {
    size_t bytes;
    enum { RESERVED_IN_TURN, RESERVED_PASSING, RESERVED_SMALL } kind;
};

size_t budget_used(const struct budget *budget);

bool budget_take_body(struct budget *budget, size_t bytes, struct error *err);

/* ERR_TOO_LARGE for a job that would not fit even alone; `bytes` includes its body. */
bool budget_could_fit(const struct budget *budget, size_t bytes, struct error *err);

/* For a task whose turn it is. */
enum budget_verdict budget_take_job(struct budget *budget, size_t bytes);

/*
 * For a task that goes past one which waits for `first` bytes; 0 if none does. A small one always
 * may, unless such are all that the first waits for. A large one may only if `may_delay`.
 */
struct reservation budget_pass(struct budget *budget, size_t bytes, size_t first, bool may_delay);

/* Whether `bytes` would fit if nobody had gone past. */
bool budget_fits_but_for_passers(const struct budget *budget, size_t bytes);

/* Counts a reservation back in (1) or out (-1). */
void budget_count(struct budget *budget, struct reservation reservation, int change);
