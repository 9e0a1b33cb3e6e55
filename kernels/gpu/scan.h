/* Prefix sums over a group's threads. */
#pragma once

#include "kernels/gpu/thread.h"

/* Rows of 16 values, each followed by its sum. */
#define SCAN_WORDS (17 * GPU_GROUP_SIZE / 16)

struct prefix {
    u32 before, total;
};

/* Turns 16 values, `stride` apart, into their prefix sums, and returns the last. */
K_FN u32 scan_sixteen(SHARED u32 *values, i32 stride)
{
    u32 sum = 0;
    UNROLL
    for (i32 i = 0; i < 16; i++)
        values[i * stride] = sum += values[i * stride];
    return sum;
}

/* All threads call, each with its own `order` in the group. `scratch` is then free again. */
K_FN struct prefix group_scan(SHARED u32 *scratch, i32 order, u32 value)
{
    i32 row = order / 16, thread = group_thread();
    scratch[order + row] = value;
    group_barrier();
    if (thread < 16)
        scratch[17 * thread + 16] = scan_sixteen(scratch + 17 * thread, 1);
    group_barrier();
    if (thread == 0)
        scan_sixteen(scratch + 16, 17);
    group_barrier();
    struct prefix prefix = {scratch[order + row] - value + (row ? scratch[17 * row - 1] : 0),
                            scratch[SCAN_WORDS - 1]};
    group_barrier();
    return prefix;
}

K_FN u32 group_sum(SHARED u32 *scratch, u32 value)
{
    return group_scan(scratch, group_thread(), value).total;
}
