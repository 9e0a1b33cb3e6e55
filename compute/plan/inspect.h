/* For operations that must look at the whole picture before they know their steps. */
#pragma once

#include "compute/plan/run.h"

/* Runs any steps so far and keeps their result, so that looking at it does not make it twice. */
bool plan_materialize(struct plan *plan, struct error *err);

/* Adds that to the forecast of the call with those arguments, and is true, as op.forecast wants. */
bool forecast_materialize(const struct plan *plan, const void *args, struct forecast *forecast);

/* Makes a reducing kernel over the current picture the plan's tally, which has that many bytes. */
bool plan_set_tally(struct plan *plan, struct step reduction, size_t bytes, struct error *err);

/* Gathers the plan's tally now, and leaves the plan without one. The caller releases it. */
struct buffer *plan_take_tally(struct plan *plan, struct error *err);
