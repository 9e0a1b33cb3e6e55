/* The upright picture at its full size, when the input may have been shrunk on load. */
#pragma once

#include "compute/plan/plan.h"

/* One axis at full size, and where that lies in the decoded pixels. */
struct extent {
    int full;
    double start, scale;
};

void plan_extents(const struct plan *plan, struct extent *across, struct extent *down);

/* What the input's size has been through before the chain's first operation. */
struct transform plan_input_transform(const struct plan *plan);
