/* Working back from the part of a result that is wanted to the part of each step that it takes. */
#pragma once

#include "compute/plan/plan.h"

/* The task that fills `rect` of a kernel step, with shapes and table but no memory. */
struct task step_task(const struct step *step, struct rect rect);

/* The part of its input that `rect` of a step is made from; empty if there is no such input. */
struct rect step_needs(const struct step *step, struct rect rect, int input);

/* Seconds for that rectangle; see struct cost. A source costs nothing. */
struct cost step_seconds(const struct step *step, struct rect rect);

size_t step_bytes(const struct step *step, struct rect rect);

struct demand {
    struct rect rect; /* Empty if the step need not run. */
    int readers;      /* Inputs of steps that do run, and the run's own result. */
};

/* One for each step, for `rect` of `result` and the whole tally. The caller frees it. */
struct demand *plan_demand(const struct plan *plan, const struct step *result, struct rect rect);

size_t plan_tally_bytes(const struct plan *plan);
