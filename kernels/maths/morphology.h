/* The morphology kernel takes the least or the greatest sample under a shape. */
#pragma once

#include "kernels/maths/window.h"

struct morphology_args {
    i32 radius;
    i32 dilates;
    /* How far the shape reaches sideways, in the rows that far from its centre. It never grows. */
    i32 reach[WINDOW_MAX_RADIUS + 1];
};

/* On the CPU: the ring, and two lines to work in. */
K_FN i32 morphology_lines(i32 radius)
{
    return 2 * radius + 3;
}
