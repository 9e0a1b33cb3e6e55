/* The median kernel. Small windows go through a sorting network, and larger ones are counted. */
#pragma once

#include "kernels/maths/window.h"

struct median_args {
    i32 radius;
};

#define MEDIAN_NETWORK_RADIUS 2
#define MEDIAN_NETWORK_SIDE (2 * MEDIAN_NETWORK_RADIUS + 1)
/* The rows that are made together, so that they share the sorting of their inputs. */
#define MEDIAN_ROWS WINDOW3_ROWS

/* On the CPU: the ring, and the rows that are being made. */
K_FN i32 median_lines(i32 radius)
{
    return 2 * radius + 2 * MEDIAN_ROWS;
}

/* For larger windows of bytes, the CPU keeps a histogram for each column of a band this wide. */
#define MEDIAN_BAND_COLUMNS 128

/* The samples of a window that lie before its median, and as many after. */
K_FN i32 median_rank(i32 radius)
{
    return 2 * radius * (radius + 1);
}
