/* Subpixel corners: the device that holds the picture refines peaks, and the host merges them. */
#pragma once

#include "compute/plan/plan.h"

/*
 * Refines the peaks of the current picture, strongest first, until `limit` are left that do not end
 * within a pixel of a stronger one. Those take the front of `peaks`, which *corners describes
 * before and after. `margin` is the harris_margin() of their response. The plan must have a runner.
 */
bool plan_refine_corners(struct plan *plan, struct corners *corners, struct peak *peaks, int limit,
                         int margin, struct error *err);
