#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/histogram.h"

K_FN void histogram_clear(SHARED u32 *counts, i32 length)
{
    for (i32 i = group_thread(); i < length; i += GPU_GROUP_SIZE)
        counts[i] = 0;
    group_barrier();
}

K_FN void histogram_hand_in(GLOBAL struct tally *total, SHARED const u32 *counts, i32 length)
{
    group_barrier();
    for (i32 i = group_thread(); i < length; i += GPU_GROUP_SIZE)
        if (counts[i])
            atomic_add_to(histogram_counts(total) + i, counts[i]);
}

/* A thread goes down a column of samples. */
K_ENTRY void k_histogram(TASK_PARAMETERS, struct histogram_args args)
{
    SHARED_ARRAY u32 counts[HISTOGRAM_GROUP_COUNTS];
    struct task task = TASK;
    struct view src = task.src[0];
    i32 channels = src.at.shape.channels, length = histogram_length(&args, channels);
    i32 own_length = length <= HISTOGRAM_GROUP_COUNTS ? length : 0;
    histogram_clear(counts, own_length);

    i32 sample = group_x() * GPU_GROUP_SIZE + group_thread(), x = sample / channels;
    i32 top = group_y() * HISTOGRAM_TILE_ROWS;
    i32 end = x < task.rect.width ? min_int(top + HISTOGRAM_TILE_ROWS, task.rect.height) : top;
    for (i32 y = top; y < end; y++) {
        i32 place = histogram_place(&args, view_at(src, task.rect.x + x, task.rect.y + y),
                                    sample - x * channels, src.at.shape);
        if (place >= 0 && own_length)
            atomic_add_to(counts + place, 1u);
        else if (place >= 0)
            atomic_add_to(histogram_counts(task.tally) + place, 1u);
    }
    histogram_hand_in(task.tally, counts, own_length);
}

/* For bytes, it goes down a column of words. With alpha, a word holds whole pixels. */
K_ENTRY void k_histogram8(TASK_PARAMETERS, struct histogram_args args)
{
    SHARED_ARRAY u32 counts[4 * 256];
    struct task task = TASK;
    struct view src = task.src[0];
    i32 channels = src.at.shape.channels, length = histogram_length(&args, channels);
    histogram_clear(counts, length);

    i32 offset = 4 * (group_x() * GPU_GROUP_SIZE + group_thread());
    i32 left = task.rect.width * channels - offset, top = group_y() * HISTOGRAM_TILE_ROWS;
    i32 rows = left > 0 ? min_int(HISTOGRAM_TILE_ROWS, task.rect.height - top) : 0;
    i32 firsts[4]; /* Of each byte's counts; -1 if it has none. */
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        i32 c = (offset + i) % channels;
        firsts[i] = i >= left || c >= channels - args.has_alpha ? -1 : args.pooled ? 0 : 256 * c;
    }
    GLOBAL const u8 *in = view_at(src, task.rect.x, task.rect.y + top) + offset;
#pragma unroll 8
    for (i32 y = 0; y < rows; y++, in += src.at.stride) {
        u32 word = *(GLOBAL const u32 *)in;
        UNROLL
        for (i32 i = 0; i < 4; i++)
            if (firsts[i] >= 0 && (!args.has_alpha || byte_of(word, i | (channels - 1))))
                atomic_add_to(counts + firsts[i] + byte_of(word, i), 1u);
    }
    histogram_hand_in(task.tally, counts, length);
}
