/*
 * The harris kernel turns a picture into its corner response, and raises tally->greatest.
 *
 * Each stage is to mirror its own input. Mirroring the picture alone gives the same bits, because
 * smoothing adds opposite taps first, and so is exactly symmetric; only Ix Iy needs its sign
 * put right where one axis is reflected. The order of work is: smooth across, smooth down,
 * gradients, sum down, sum across; sums run top to bottom and left to right.
 */
#pragma once

#include "kernels/maths/order.h"

#define HARRIS_MAX_RADIUS 15
#define HARRIS_MAX_SIDE (2 * HARRIS_MAX_RADIUS + 1)
/* Both radii of the default sizes, which have loops of their own. */
#define HARRIS_USUAL_RADIUS 2

/* The table holds the smoothing weights, from the centre outward. */
struct harris_args {
    i32 smooth_radius, window_radius;
    float k;
};

K_FN i32 harris_margin(i32 smooth_radius, i32 window_radius)
{
    return smooth_radius + 1 + window_radius;
}

K_FN bool harris_is_usual(const struct harris_args *args)
{
    return args->smooth_radius == HARRIS_USUAL_RADIUS && args->window_radius == HARRIS_USUAL_RADIUS;
}

/* Output rows of one GPU group. */
K_FN i32 harris_tile_height(i32 margin)
{
    return 8 * margin + 8;
}

/* The CPU keeps this many lines, narrow enough that at the usual sizes all fit the L1 cache. */
#define HARRIS_CPU_COLUMNS 208
#define HARRIS_CPU_PADDING 32
#define HARRIS_CPU_LINE (HARRIS_CPU_COLUMNS + HARRIS_CPU_PADDING)

K_FN i32 harris_cpu_lines(const struct harris_args *args)
{
    return 9 + (2 * args->smooth_radius + 1) + 3 * (2 * args->window_radius + 1);
}

/* Or, at the usual sizes, a band of wider lines. */
#define HARRIS_BAND_COLUMNS 624
#define HARRIS_BAND_BYTES (sizeof(float) * 52 * (HARRIS_BAND_COLUMNS + HARRIS_CPU_PADDING))

/* -1 where mirror() runs backward. */
K_FN float mirror_direction(i32 index, i32 size)
{
    if ((u32)index < (u32)size)
        return 1.0f;
    return mirror(index + 1, size) < mirror(index, size) ? -1.0f : 1.0f;
}

/* Luma weights in 15 bits, for u8 colour: one conversion to float instead of three. */
#define HARRIS_RED 6966
#define HARRIS_GREEN 23436
#define HARRIS_BLUE 2366

K_FN float harris_luma_of_sum(i32 sum)
{
    return (float)sum * (1.0f / 255 / 32768);
}

K_FN float harris_luma(GLOBAL const u8 *row, i32 x, i32 type, i32 channels)
{
    if (type != SAMPLE_U8 || !has_color(channels))
        return luma(load_pixel(row, x, type, channels));
    GLOBAL const u8 *pixel = row + x * channels;
    return harris_luma_of_sum(HARRIS_RED * pixel[0] + HARRIS_GREEN * pixel[1] +
                              HARRIS_BLUE * pixel[2]);
}

K_FN float harris_smooth(float sum, float weight, float before, float after)
{
    return fmaf(weight, before + after, sum);
}

K_FN float harris_response(float xx, float yy, float xy, float k)
{
    float trace = xx + yy;
    return fmaf(-k * trace, trace, fmaf(xx, yy, -(xy * xy)));
}

/* An overflow may also end in NaN or minus infinity. The host knows it by an infinite greatest. */
K_FN float harris_greatest(float so_far, float response)
{
    float finite_or_nan = fmaf(response, 0.0f, response);
    return max_float(so_far, min_float(INFINITY, finite_or_nan));
}
