/*
 * How the CPU divides a plan. A pass makes one step whole, in strips. The steps that feed only that
 * one are made with it, strip by strip, so that their pixels never leave the cache; unless strips
 * would overlap too much in them, and then they get a pass of their own.
 */
#pragma once

#include "compute/plan/demand.h"

enum strip_role {
    STRIPS_UNUSED,
    STRIPS_PRESENT,  /* A source that lies whole in host memory. */
    STRIPS_STREAMED, /* Made anew for each strip of a later step. */
    STRIPS_PASS,
};

struct strips {
    enum strip_role role;
    int last_pass; /* The step whose pass is the last to read this one; INT_MAX for the result. */
    /* For a pass. */
    int rows, columns, count, threads;
    size_t work_bytes; /* For each thread. */
};

/* One for each step. The caller frees it. */
struct strips *plan_strips(const struct plan *plan, const struct step *result,
                           const struct demand *demands, int threads);

/* Strip `index` of a pass over `rect`. */
struct rect strip_rect(const struct strips *pass, struct rect rect, int index);

/* What a streamed step's rectangle takes of a thread's work memory. */
size_t strip_buffer_bytes(const struct step *step, struct rect rect);
