/* For operations that look at the whole picture to choose a place in it. */
#pragma once

#include "compute/plan/run.h"

/* Runs any steps so far and keeps their result, so that looking at it does not make it twice. */
bool plan_materialize(struct plan *plan, struct error *err);

/* Adds that to the forecast of the call with those arguments, and is true, as op.forecast wants. */
bool forecast_materialize(const struct plan *plan, const void *args, struct forecast *forecast);
