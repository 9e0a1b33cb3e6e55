/* The warp kernel samples the source at an affine image of each pixel's centre. */
#pragma once

#include "kernels/maths/pixel.h"

enum warp_filter { WARP_BILINEAR, WARP_BICUBIC, WARP_NEAREST };

#define WARP_WEIGHT_BITS 14

/*
 * Output (X, Y) samples the source at x = xx X + xy Y + x0, and y likewise, where whole numbers
 * are pixel centres. They have 32 fraction bits: a float would be off by 1/100 of a pixel.
 */
struct warp_args {
    i64 xx, xy, x0, yx, yy, y0;
    struct pixel outside; /* Premultiplied. */
    i32 filter;
    i32 padding;
};

K_FN i64 warp_x(const struct warp_args *args, i32 x, i32 y)
{
    return args->xx * x + args->xy * y + args->x0;
}

K_FN i64 warp_y(const struct warp_args *args, i32 x, i32 y)
{
    return args->yx * x + args->yy * y + args->y0;
}

K_FN i32 warp_whole(i64 position)
{
    return (i32)(position >> 32);
}

K_FN float warp_fraction(i64 position)
{
    return (float)(i32)((u32)position >> 8) * 0x1p-24f;
}

/* Whether pixels that lie wholly over the source take the fixed-point path. */
K_FN bool warp_is_fixed(const struct warp_args *args, struct shape source)
{
    return args->filter == WARP_BILINEAR && source.type == SAMPLE_U8 && !has_alpha(source.channels);
}

K_FN bool warp_is_inside(struct shape source, i64 x, i64 y)
{
    return (u32)warp_whole(x) < (u32)(source.width - 1) &&
           (u32)warp_whole(y) < (u32)(source.height - 1);
}

/* Two pairs of 16-bit weights, the left one low. The four sum to exactly 1. */
struct warp_weights {
    u32 top, bottom;
};

K_FN struct warp_weights warp_fixed_weights(u32 x_fraction, u32 y_fraction)
{
    u32 one = 1u << WARP_WEIGHT_BITS;
    u32 right = x_fraction >> (32 - WARP_WEIGHT_BITS), low = y_fraction >> (32 - WARP_WEIGHT_BITS);
    u32 corner = (right * low + one / 2) >> WARP_WEIGHT_BITS;
    struct warp_weights weights = {(one + corner - right - low) | (right - corner) << 16,
                                   (low - corner) | corner << 16};
    return weights;
}

/* Keys' cubic with a = -0.75, at a distance of 0 to 2. */
K_FN float warp_cubic(float d)
{
    return d <= 1.0f ? fmaf(fmaf(1.25f, d, -2.25f) * d, d, 1.0f)
                     : fmaf(fmaf(fmaf(-0.75f, d, 3.75f), d, -6.0f), d, 3.0f);
}

K_FN float warp_weight(i32 taps, i32 tap, float fraction)
{
    if (taps == 2)
        return tap ? fraction : 1.0f - fraction;
    return warp_cubic(fabsf((float)(tap - 1) - fraction));
}

/* The premultiplied sum over taps x taps pixels. */
K_FN struct pixel warp_blend(struct view src, struct pixel outside, i32 taps, i64 x, i64 y)
{
    i32 left = warp_whole(x) - (taps / 2 - 1), top = warp_whole(y) - (taps / 2 - 1);
    if (left >= src.at.shape.width || top >= src.at.shape.height || left <= -taps || top <= -taps)
        return outside;
    struct pixel sum = make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
    for (i32 j = 0; j < taps; j++) {
        float row_weight = warp_weight(taps, j, warp_fraction(y));
        UNROLL
        for (i32 i = 0; i < taps; i++) {
            float w = row_weight * warp_weight(taps, i, warp_fraction(x));
            struct pixel p = shape_holds(src.at.shape, left + i, top + j)
                                 ? premultiply(view_load(src, left + i, top + j))
                                 : outside;
            sum = make_pixel(fmaf(w, p.r, sum.r), fmaf(w, p.g, sum.g), fmaf(w, p.b, sum.b),
                             fmaf(w, p.a, sum.a));
        }
    }
    return sum;
}

/* Any pixel that the fixed-point path does not take. */
K_FN struct pixel warp_float(struct view src, const struct warp_args *args, i64 x, i64 y)
{
    i32 type = src.at.shape.type;
    if (args->filter == WARP_NEAREST) {
        i32 column = warp_whole(x + 0x80000000u), row = warp_whole(y + 0x80000000u);
        return shape_holds(src.at.shape, column, row) ? view_load(src, column, row)
                                                      : unpremultiply(args->outside, type);
    }
    if (args->filter == WARP_BILINEAR)
        return unpremultiply(warp_blend(src, args->outside, 2, x, y), type);
    return unpremultiply(warp_blend(src, args->outside, 4, x, y), type);
}

/* Stores the u8 samples packed in `color` (one, if the source is grey) as an opaque pixel. */
K_FN void warp_store_fixed(GLOBAL u8 *out, u32 color, i32 source_channels, i32 channels)
{
    out[0] = (u8)color;
    if (has_color(channels)) {
        out[1] = (u8)(has_color(source_channels) ? color >> 8 : color);
        out[2] = (u8)(has_color(source_channels) ? color >> 16 : color);
    }
    if (has_alpha(channels))
        out[channels - 1] = 255;
}

/* The general path, for one output pixel. */
K_FN void warp_pixel(struct view dst, struct view src, const struct warp_args *args, i32 out_x,
                     i32 out_y)
{
    i64 x = warp_x(args, out_x, out_y), y = warp_y(args, out_x, out_y);
    if (!warp_is_fixed(args, src.at.shape) || !warp_is_inside(src.at.shape, x, y)) {
        view_store(dst, out_x, out_y, warp_float(src, args, x, y));
        return;
    }
    struct warp_weights w = warp_fixed_weights((u32)x, (u32)y);
    i32 channels = src.at.shape.channels;
    GLOBAL const u8 *top = view_at(src, warp_whole(x), warp_whole(y));
    GLOBAL const u8 *bottom = top + src.at.stride;
    u32 color = 0;
    for (i32 c = 0; c < channels; c++) {
        u32 sum = top[c] * (w.top & 0xffff) + top[c + channels] * (w.top >> 16) +
                  bottom[c] * (w.bottom & 0xffff) + bottom[c + channels] * (w.bottom >> 16);
        color |= (sum + (1u << (WARP_WEIGHT_BITS - 1))) >> WARP_WEIGHT_BITS << (8 * c);
    }
    warp_store_fixed(view_at(dst, out_x, out_y), color, channels, dst.at.shape.channels);
}
