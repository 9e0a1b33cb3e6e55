/* Steps that sample the picture at mapped places. Coordinates are continuous. */
#pragma once

#include "compute/plan/homography.h"
#include "compute/plan/plan.h"
#include "kernels/maths/warp.h"

/* For each enum warp_filter; NULL ends the list. */
extern const char *const warp_filter_names[];

/* `matrix` takes the picture's (x, y) to (m0 x + m1 y + m2, m3 x + m4 y + m5). */
bool plan_warp(struct plan *plan, const double matrix[6], int width, int height, int filter,
               struct color outside, struct error *err);

/* Likewise for a homography from the picture to the result. */
bool plan_perspective(struct plan *plan, struct homography forward, int width, int height,
                      int filter, struct color outside, struct error *err);
