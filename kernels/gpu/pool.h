#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/pool.h"

K_FN u32 pool_column(struct view src, i32 mode, i32 x, i32 top, i32 bottom, i32 c)
{
    i32 type = src.at.shape.type;
    bool is_float = type == SAMPLE_F32;
    GLOBAL const u8 *pixel = view_at(src, x, top);
    u32 first = load_level(pixel, c, type), value = pool_begin(mode, is_float, first);
    for (i32 y = top + 1; y < bottom; y++) {
        pixel += src.at.stride;
        value = pool_fold(mode, is_float, value, load_level(pixel, c, type), first);
    }
    return pool_close(mode, is_float, value, first, bottom - top);
}

K_ENTRY void k_pool(TASK_PARAMETERS, struct pool_args args)
{
    struct task task = TASK;
    struct view src = task.src[0];
    i32 x, y, c;
    if (!thread_sample(task.rect, src.at.shape.channels, &x, &y, &c))
        return;
    bool is_float = src.at.shape.type == SAMPLE_F32;
    i32 left = pool_start(args.across, x), right = pool_end(args.across, x);
    i32 top = pool_start(args.down, y), bottom = pool_end(args.down, y);

    u32 first = pool_column(src, args.mode, left, top, bottom, c);
    u32 value = pool_begin(args.mode, is_float, first);
    for (i32 column = left + 1; column < right; column++)
        value = pool_fold(args.mode, is_float, value,
                          pool_column(src, args.mode, column, top, bottom, c), first);
    value = pool_close(args.mode, is_float, value, first, right - left);
    i32 samples = (right - left) * pool_rows(&args, src.at.shape.type, y);
    store_level(view_at(task.dst, x, y), c, task.dst.at.shape.type,
                pool_finish(args.mode, is_float, value, samples));
}

/* A block cut by the edge counts its pixels twice, which changes no maximum, minimum or mean. */
K_FN void pool_halve(struct task task, i32 mode, i32 channels)
{
    struct view src = task.src[0];
    i32 x = task.rect.x + thread_x() * POOL2_PIXELS, y = task.rect.y + thread_y();
    GLOBAL const uint2 *upper = (GLOBAL const uint2 *)view_at(src, 2 * x, 2 * y);
    GLOBAL const uint2 *lower =
        (GLOBAL const uint2 *)view_at(src, 2 * x, min_int(2 * y + 1, src.at.shape.height - 1));
    u32 a[8], b[8], result[4] = {0};
    UNROLL
    for (i32 i = 0; i < channels; i++) {
        uint2 above = upper[i], below = lower[i];
        a[2 * i] = above.x;
        a[2 * i + 1] = above.y;
        b[2 * i] = below.x;
        b[2 * i + 1] = below.y;
    }
    UNROLL
    for (i32 i = 0; i < POOL2_PIXELS * channels; i++) {
        i32 left = i + i / channels * channels, right = left + channels;
        bool whole = 2 * (x + i / channels) + 1 < src.at.shape.width;
        u8 a0 = (u8)byte_of(a[left / 4], left % 4), b0 = (u8)byte_of(b[left / 4], left % 4);
        u8 a1 = whole ? (u8)byte_of(a[right / 4], right % 4) : a0;
        u8 b1 = whole ? (u8)byte_of(b[right / 4], right % 4) : b0;
        result[i / 4] |= pool_four_bytes(mode, a0, a1, b0, b1) << (8 * (i % 4));
    }
    store_four_pixels(task, x, y, channels, result);
}

K_FN void pool_halve_by_mode(struct task task, i32 mode, i32 channels)
{
    if (mode == POOL_MAX)
        pool_halve(task, POOL_MAX, channels);
    else if (mode == POOL_MIN)
        pool_halve(task, POOL_MIN, channels);
    else
        pool_halve(task, POOL_MEAN, channels);
}

K_ENTRY void k_pool2(TASK_PARAMETERS, struct pool_args args)
{
    struct task task = TASK;
    if (thread_x() * POOL2_PIXELS >= task.rect.width || thread_y() >= task.rect.height)
        return;
    if (task.dst.at.shape.channels == 1)
        pool_halve_by_mode(task, args.mode, 1);
    else if (task.dst.at.shape.channels == 3)
        pool_halve_by_mode(task, args.mode, 3);
    else
        pool_halve_by_mode(task, args.mode, 4);
}
