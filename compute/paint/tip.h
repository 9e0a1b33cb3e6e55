/* A picture tip: its ink at full size and at each halving, one under another in an f32 atlas. */
#pragma once

#include "compute/plan/build.h"
#include "kernels/maths/dabs.h"

struct tip {
    struct shape shape;   /* Of the largest reduction. Zero: there is no tip. */
    struct source *atlas; /* A reference. */
};

/* The image may be left out. Otherwise this reads pixels, and so needs a runner. */
bool tip_open(struct plan *plan, struct image_ref ref, struct tip *tip, struct error *err);

/* The smallest reduction that is no smaller than a dab of that radius. */
struct stamp tip_stamp(struct shape tip, double radius, double aspect);
