/* The kernels for compositing and painting. Each takes the arguments of its kernels/maths file. */
#pragma once

#include "kernels/kernel.h"

extern const struct kernel kernel_composite;

DECLARE_CPU_TIERS(cpu_composite);

/* What `part` takes of an image of that shape which repeats from the origin. */
struct rect needs_repeated(struct rect part, struct shape shape);
