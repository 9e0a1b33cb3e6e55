#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/point.h"

K_ENTRY void k_point(TASK_PARAMETERS, struct point_args args)
{
    struct task task = point_task(TASK, &args);
    i32 x, y;
    if (thread_pixel(task.rect, &x, &y))
        view_store(task.dst, x, y,
                   point_run(task.table, args.program_bytes, view_load(task.src[0], x, y)));
}

K_FN u32 look_up_bytes(SHARED const u8 *lookup, u32 word)
{
    u32 result = 0;
    UNROLL
    for (i32 i = 0; i < 4; i++)
        result |= (u32)lookup[byte_of(word, i)] << (8 * i);
    return result;
}

/* Sixteen samples of a few rows to a thread. Without `lookup`, it inverts. */
K_FN void point_shortcut(struct task task, bool inverts, SHARED const u8 *lookup)
{
    i32 channels = task.dst.at.shape.channels, offset = 16 * thread_x();
    i32 top = thread_y() * POINT_SHORTCUT_ROWS, rows = task.rect.height - top;
    if (offset >= task.rect.width * channels)
        return;
    GLOBAL const u8 *in = view_at(task.src[0], task.rect.x, task.rect.y + top) + offset;
    GLOBAL u8 *out = view_at(task.dst, task.rect.x, task.rect.y + top) + offset;
    u32 color = color_bits(channels);

    struct words4 samples[POINT_SHORTCUT_ROWS];
    UNROLL
    for (i32 j = 0; j < POINT_SHORTCUT_ROWS; j++)
        if (j < rows)
            samples[j] = load_words4(in + j * task.src[0].at.stride);
    UNROLL
    for (i32 j = 0; j < POINT_SHORTCUT_ROWS; j++) {
        if (j >= rows)
            break;
        UNROLL
        for (i32 i = 0; i < 4; i++) {
            u32 word = samples[j].word[i], changed = inverts ? ~word : look_up_bytes(lookup, word);
            samples[j].word[i] = (changed & color) | (word & ~color);
        }
        store_words4(out + j * task.dst.at.stride, samples[j]);
    }
}

K_ENTRY void k_point_invert(TASK_PARAMETERS, struct point_args args)
{
    point_shortcut(point_task(TASK, &args), true, 0);
}

K_ENTRY void k_point_lookup(TASK_PARAMETERS, struct point_args args)
{
    SHARED_ARRAY u8 lookup[GPU_GROUP_SIZE];
    struct task task = point_task(TASK, &args);
    lookup[group_thread()] = task.table[args.program_bytes + group_thread()];
    group_barrier();
    point_shortcut(task, false, lookup);
}

/* Either shortcut, from any column, with a thread to each pixel. */
K_ENTRY void k_point_unaligned(TASK_PARAMETERS, struct point_args args)
{
    struct task task = point_task(TASK, &args);
    i32 channels = task.dst.at.shape.channels, x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    GLOBAL const u8 *in = view_at(task.src[0], x, y), *lookup = task.table + args.program_bytes;
    GLOBAL u8 *out = view_at(task.dst, x, y);
    for (i32 c = 0; c < channels; c++)
        out[c] = byte_of(color_bits(channels), c) ? lookup[in[c]] : in[c];
}
