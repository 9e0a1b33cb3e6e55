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

/* It loads whole words, since slanted rows make each load touch many cache lines. */
K_FN u32 warp_inside_rgb8(struct view src, struct warp_point point)
{
    struct warp_weights weights = warp_fixed_weights((u32)point.x, (u32)point.y);
    i32 skip = 3 * (warp_whole(point.x) - src.at.x) & 3, half_level = 1 << (WARP_WEIGHT_BITS - 1);
    GLOBAL const u8 *top = view_at(src, warp_whole(point.x), warp_whole(point.y)) - skip;
    i32 sums[3] = {half_level, half_level, half_level};
    warp_add_pair((GLOBAL const u32 *)top, skip, weights.top, sums);
    warp_add_pair((GLOBAL const u32 *)(top + src.at.stride), skip, weights.bottom, sums);
    return (u32)(sums[0] >> WARP_WEIGHT_BITS | sums[1] >> WARP_WEIGHT_BITS << 8 |
                 sums[2] >> WARP_WEIGHT_BITS << 16);
}

/* A pixel that lies wholly over the source. */
K_FN void warp_inside(GLOBAL u8 *out, i32 channels, struct view src, struct warp_point point)
{
    GLOBAL const u8 *top = view_at(src, warp_whole(point.x), warp_whole(point.y));
    GLOBAL const u8 *bottom = top + src.at.stride;
    if (src.at.shape.channels == 1) {
        struct warp_weights weights = warp_fixed_weights((u32)point.x, (u32)point.y);
        u32 level = warp_blend_levels(weights, top[0], top[1], bottom[0], bottom[1]);
        if (channels == 2)
            *(GLOBAL u16 *)out = (u16)(level | 0xff00u);
        else
            *out = (u8)level;
    } else if (src.at.shape.channels == 3) {
        u32 color = warp_inside_rgb8(src, point);
        if (channels == 4)
            *(GLOBAL u32 *)out = color | 0xff000000u;
        else
            warp_store_fixed(out, color, 3, 3);
    } else {
        GLOBAL const u32 *upper = (GLOBAL const u32 *)top, *lower = (GLOBAL const u32 *)bottom;
        u32 pixels[4] = {upper[0], upper[1], lower[0], lower[1]};
        *(GLOBAL u32 *)out = warp_blend_rgba8(pixels, (u32)point.x, (u32)point.y);
    }
}

/* Bilinear on u8, from that many channels. */
K_FN void warp_column(struct task task, const struct warp_args *args, i32 channels)
{
    struct view src = view_known_as(task.src[0], SAMPLE_U8, channels);
    struct view dst = view_known_as(task.dst, SAMPLE_U8, task.dst.at.shape.channels);
    i32 x = task.rect.x + thread_x(), top = task.rect.y + thread_y() * WARP_THREAD_ROWS;
    i32 end = min_int(top + WARP_THREAD_ROWS, task.rect.y + task.rect.height);
    if (thread_x() >= task.rect.width)
        return;
    for (i32 y = top; y < end; y++) {
        struct warp_point point = warp_locate(args, x, y);
        if (warp_is_inside(src.at.shape, warp_whole(point.x), warp_whole(point.y))) {
            warp_inside(view_at(dst, x, y), dst.at.shape.channels, src, point);
            continue;
        }
        struct pixel sum = warp_blend(src, WARP_WHOLE_PIXEL, args->outside, 2, point.x, point.y);
        view_store(dst, x, y, unpremultiply(sum, SAMPLE_U8));
    }
}

K_ENTRY void k_warp_grey8(TASK_PARAMETERS, struct warp_args args)
{
    warp_column(TASK, &args, 1);
}

K_ENTRY void k_warp_rgb8(TASK_PARAMETERS, struct warp_args args)
{
    warp_column(TASK, &args, 3);
}

K_ENTRY void k_warp_rgba8(TASK_PARAMETERS, struct warp_args args)
{
    warp_column(TASK, &args, 4);
}
