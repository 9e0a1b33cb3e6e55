#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/moments.h"

/* OpenCL 1.2 has no atomics of 64 bits. Whoever makes the low word overflow adds the carry. */
K_FN void atomic_add_wide(GLOBAL u64 *total, u64 value)
{
    GLOBAL u32 *words = (GLOBAL u32 *)total;
    u32 before = atomic_add_to(words, (u32)value);
    atomic_add_to(words + 1, (u32)(value >> 32) + (before + (u32)value < before));
}

/* A thread goes down a column of samples, and the first of each channel hands in the group's. */
K_ENTRY void k_moments(TASK_PARAMETERS, struct moments_args args)
{
    SHARED_ARRAY struct channel_sums columns[GPU_GROUP_SIZE];
    struct task task = TASK;
    struct shape shape = task.src[0].at.shape;
    i32 sample = group_x() * GPU_GROUP_SIZE + group_thread(), c = sample % shape.channels;
    struct rect column =
        make_rect(task.rect.x + sample / shape.channels,
                  task.rect.y + group_y() * MOMENTS_TILE_ROWS, 1, MOMENTS_TILE_ROWS);
    struct channel_sums own =
        sums_of(&task, args.unit, rect_intersect(column, task.rect), c, shape.type);
    columns[group_thread()] = own;
    group_barrier();
    if (group_thread() >= shape.channels)
        return;
    for (i32 i = group_thread() + shape.channels; i < GPU_GROUP_SIZE; i += shape.channels)
        own = sums_join(own, columns[i]);
    GLOBAL struct channel_sums *total = tally_sums(task.tally) + c;
    atomic_raise(&total->least_inverted, own.least_inverted);
    atomic_raise(&total->greatest, own.greatest);
    atomic_add_to(&total->count, own.count);
    atomic_add_wide(&total->sum, own.sum);
    atomic_add_wide(&total->squares, own.squares);
}
