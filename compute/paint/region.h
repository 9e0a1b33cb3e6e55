/* The connected area of like pixels around a point. */
#pragma once

#include "compute/plan/plan.h"

struct region {
    struct source *mask; /* A reference: grey, white in the area, and valid only inside `bounds`. */
    struct rect bounds;
};

/*
 * Finds the pixels of plan->current that can be reached from (x, y) across their sides, without a
 * premultiplied channel differing from that pixel's by more than `tolerance`. It reads only the
 * rows that it comes to, through the plan's runner, and charges the plan.
 */
bool region_find(struct plan *plan, int x, int y, float tolerance, struct region *region,
                 struct error *err);
