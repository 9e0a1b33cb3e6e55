/* What the kernels for compositing and painting share. */
#pragma once

#include "kernels/host/kernels.h"

/* What `part` takes of an image of that shape which repeats from the origin. */
struct rect needs_repeated(struct rect part, struct shape shape);

/* How much of `rect` lies in `area`, from 0 to 1. */
double share_within(struct rect rect, struct rect area);

/* Of each pixel in the box of a round dab. */
#define DAB_PIXEL_COST ((struct cost){0.35, 0.0015})
