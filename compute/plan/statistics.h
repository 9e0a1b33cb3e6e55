/*
 * What the current picture's samples come to, gathered on the device that holds it. NaN and the
 * infinities count for nothing. All values are sample values.
 */
#pragma once

#include "compute/plan/inspect.h"
#include "kernels/maths/histogram.h"

/* Makes a histogram the plan's tally. */
bool plan_histogram(struct plan *plan, struct histogram_args args, struct error *err);

/* Of that many counts, one for each level from 0. */
struct summary summary_of_levels(const u32 *counts, int levels);

/* The rest need a runner, and go over the picture several times: materialize it first. */

/* Fills in one for each channel. */
bool plan_summarize(struct plan *plan, struct summary *channels, struct error *err);

/*
 * The least and the greatest colour sample once that share of them is dropped at each end.
 * Transparent pixels do not count; if nothing does, both are 0.
 */
bool plan_find_range(struct plan *plan, double share, float range[2], struct error *err);

/* For a grey picture: the least value of the lighter class, by Otsu's method. */
bool plan_find_otsu(struct plan *plan, double *first_light, struct error *err);
