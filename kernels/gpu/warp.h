#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/warp.h"

K_ENTRY void k_warp(TASK_PARAMETERS, struct warp_args args)
{
    struct task task = TASK;
    i32 x, y;
    if (thread_pixel(task.rect, &x, &y))
        warp_pixel(task.dst, task.src[0], &args, x, y);
}

/* Adds two RGB pixels, which start `skip` bytes into `words`. */
K_FN void warp_add_pair(GLOBAL const u32 *words, i32 skip, u32 weights, i32 *sums)
{
    u32 middle = words[1], first = bytes_from(words[0], middle, skip);
    u32 second = bytes_from(middle, skip == 3 ? words[2] : 0, skip);
    u32 red_green = pick_bytes(first, second, 0x4130);
    sums[0] = add_weighted_low(sums[0], weights, red_green);
    sums[1] = add_weighted_high(sums[1], weights, red_green);
    sums[2] = add_weighted_low(sums[2], weights, pick_bytes(first, second, 0x52));
}

/* Bilinear on RGB u8, in whole words: slanted rows make each load touch many cache lines. */
K_ENTRY void k_warp_rgb8(TASK_PARAMETERS, struct warp_args args)
{
    struct task task = TASK;
    struct view src = view_known_as(task.src[0], SAMPLE_U8, 3);
    struct view dst = view_known_as(task.dst, SAMPLE_U8, task.dst.at.shape.channels);
    i32 out_x, out_y;
    if (!thread_pixel(task.rect, &out_x, &out_y))
        return;
    i64 x = warp_x(&args, out_x, out_y), y = warp_y(&args, out_x, out_y);
    if (!warp_is_inside(src.at.shape, x, y)) {
        view_store(dst, out_x, out_y,
                   unpremultiply(warp_blend(src, args.outside, 2, x, y), SAMPLE_U8));
        return;
    }
    struct warp_weights weights = warp_fixed_weights((u32)x, (u32)y);
    i32 skip = 3 * (warp_whole(x) - src.at.x) & 3, half_level = 1 << (WARP_WEIGHT_BITS - 1);
    GLOBAL const u8 *top = view_at(src, warp_whole(x), warp_whole(y)) - skip;
    i32 sums[3] = {half_level, half_level, half_level};
    warp_add_pair((GLOBAL const u32 *)top, skip, weights.top, sums);
    warp_add_pair((GLOBAL const u32 *)(top + src.at.stride), skip, weights.bottom, sums);

    GLOBAL u8 *out = view_at(dst, out_x, out_y);
    UNROLL
    for (i32 c = 0; c < 3; c++)
        out[c] = (u8)(sums[c] >> WARP_WEIGHT_BITS);
    if (has_alpha(dst.at.shape.channels))
        out[3] = 255;
}
