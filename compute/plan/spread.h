/* Working forward from a change of a source to the part of a plan's result that shows it. */
#pragma once

#include "compute/plan/plan.h"

/*
 * Replaces *changed, a part of `source`, by the bounds of the pixels of plan->current that are made
 * from it. If the plan does not read that source, the rectangle is only cut to the result.
 */
bool plan_spread(struct plan *plan, const struct source *source, struct rect *changed,
                 struct error *err);
