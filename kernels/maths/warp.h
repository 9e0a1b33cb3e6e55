/* The warp kernel samples the source at an affine or projective image of each pixel's centre. */
#pragma once

#include "kernels/maths/pixel.h"

enum warp_filter { WARP_BILINEAR, WARP_BICUBIC, WARP_NEAREST };

#define WARP_WEIGHT_BITS 14
/* In place of the index of a band. */
#define WARP_WHOLE_PIXEL (-1)
/* Pixels that each GPU thread of a fast path makes, down one column. */
#define WARP_THREAD_ROWS 4

/*
 * Where output (X, Y) samples the source; whole numbers are pixel centres. An affine map goes to
 * x = xx X + xy Y + x0, and y likewise, with 32 fraction bits. A projective one needs a division,
 * so it is in floats, and is off by up to a few ten-millionths of the picture's size.
 */
struct warp_args {
    i64 xx, xy, x0, yx, yy, y0;
    float homography[3][3]; /* Its rows give x, y and their divisor. */
    i32 is_projective;
    struct pixel outside; /* Premultiplied. */
    i32 filter;
    i32 has_bands; /* Each channel is sampled as a grey picture. */
};

/* A point of the source, with 32 fraction bits. */
struct warp_point {
    i64 x, y;
};

K_FN struct warp_point warp_affine(const struct warp_args *args, i32 x, i32 y)
{
    struct warp_point point = {args->xx * x + args->xy * y + args->x0,
                               args->yx * x + args->yy * y + args->y0};
    return point;
}

K_FN float warp_row(const struct warp_args *args, i32 row, i32 x, i32 y)
{
    return fmaf(args->homography[row][0], (float)x,
                fmaf(args->homography[row][1], (float)y, args->homography[row][2]));
}

/*
 * One axis of a projective map, with WARP_WEIGHT_BITS fraction bits. What lies far off, or is NaN
 * on the horizon itself, is held just beyond any filter's reach of any picture.
 */
K_FN i32 warp_project(const struct warp_args *args, i32 axis, i32 x, i32 y)
{
    float one = 1 << WARP_WEIGHT_BITS;
    float place = warp_row(args, axis, x, y) * (one / warp_row(args, 2, x, y));
    return (i32)min_float((MAX_SIDE + 4) * one, max_float(-4 * one, place));
}

K_FN struct warp_point warp_locate(const struct warp_args *args, i32 x, i32 y)
{
    if (!args->is_projective)
        return warp_affine(args, x, y);
    i64 widening = 1 << (32 - WARP_WEIGHT_BITS);
    struct warp_point point = {warp_project(args, 0, x, y) * widening,
                               warp_project(args, 1, x, y) * widening};
    return point;
}

K_FN i32 warp_whole(i64 position)
{
    return (i32)(position >> 32);
}

K_FN float warp_fraction(u32 bits)
{
    return (float)(i32)(bits >> 8) * 0x1p-24f;
}

/* Whether pixels that lie wholly over the source take the fixed-point path. */
K_FN bool warp_is_fixed(const struct warp_args *args, struct shape source)
{
    return args->filter == WARP_BILINEAR && source.type == SAMPLE_U8 && !has_alpha(source.channels);
}

/* Whether the source holds the 2 x 2 pixels from there. */
K_FN bool warp_is_inside(struct shape source, i32 column, i32 row)
{
    return ((u32)column < (u32)(source.width - 1)) & ((u32)row < (u32)(source.height - 1));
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

K_FN struct pixel warp_add(struct pixel sum, float w, struct pixel p)
{
    return make_pixel(fmaf(w, p.r, sum.r), fmaf(w, p.g, sum.g), fmaf(w, p.b, sum.b),
                      fmaf(w, p.a, sum.a));
}

K_FN struct pixel warp_load(struct view src, i32 band, i32 x, i32 y)
{
    if (band == WARP_WHOLE_PIXEL)
        return view_load(src, x, y);
    float value = load_sample(view_at(src, x, y), band, src.at.shape.type);
    return make_pixel(value, value, value, 1.0f);
}

/* The premultiplied sum over taps x taps pixels. */
K_FN struct pixel warp_blend(struct view src, i32 band, struct pixel outside, i32 taps, i64 x,
                             i64 y)
{
    i32 left = warp_whole(x) - (taps / 2 - 1), top = warp_whole(y) - (taps / 2 - 1);
    if (left >= src.at.shape.width || top >= src.at.shape.height || left <= -taps || top <= -taps)
        return outside;
    struct pixel sum = make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
    for (i32 j = 0; j < taps; j++) {
        float row_weight = warp_weight(taps, j, warp_fraction((u32)y));
        UNROLL
        for (i32 i = 0; i < taps; i++) {
            float w = row_weight * warp_weight(taps, i, warp_fraction((u32)x));
            struct pixel p = shape_holds(src.at.shape, left + i, top + j)
                                 ? premultiply(warp_load(src, band, left + i, top + j))
                                 : outside;
            sum = warp_add(sum, w, p);
        }
    }
    return sum;
}

/* Any pixel that the fixed-point path does not take. */
K_FN struct pixel warp_float(struct view src, i32 band, const struct warp_args *args, i64 x, i64 y)
{
    i32 type = src.at.shape.type;
    if (args->filter == WARP_NEAREST) {
        i32 column = warp_whole(x + 0x80000000u), row = warp_whole(y + 0x80000000u);
        return shape_holds(src.at.shape, column, row) ? warp_load(src, band, column, row)
                                                      : unpremultiply(args->outside, type);
    }
    if (args->filter == WARP_BILINEAR)
        return unpremultiply(warp_blend(src, band, args->outside, 2, x, y), type);
    return unpremultiply(warp_blend(src, band, args->outside, 4, x, y), type);
}

/* What that gives, bilinearly, for 2 x 2 RGBA u8 pixels in reading order. */
K_FN u32 warp_blend_rgba8(const u32 *pixels, u32 x_fraction, u32 y_fraction)
{
    struct pixel sum = make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        struct pixel p = make_pixel(unit_of_byte(pixels[i], 0), unit_of_byte(pixels[i], 1),
                                    unit_of_byte(pixels[i], 2), unit_of_byte(pixels[i], 3));
        float w = warp_weight(2, i / 2, warp_fraction(y_fraction)) *
                  warp_weight(2, i % 2, warp_fraction(x_fraction));
        sum = warp_add(sum, w, premultiply(p));
    }
    sum = unpremultiply(sum, SAMPLE_U8);
    return (u32)unit_to_level(sum.r, SAMPLE_U8) | (u32)unit_to_level(sum.g, SAMPLE_U8) << 8 |
           (u32)unit_to_level(sum.b, SAMPLE_U8) << 16 | (u32)unit_to_level(sum.a, SAMPLE_U8) << 24;
}

/* One channel of the fixed-point path. */
K_FN u32 warp_blend_levels(struct warp_weights w, u32 top_left, u32 top_right, u32 bottom_left,
                           u32 bottom_right)
{
    u32 sum = top_left * (w.top & 0xffff) + top_right * (w.top >> 16) +
              bottom_left * (w.bottom & 0xffff) + bottom_right * (w.bottom >> 16);
    return (sum + (1u << (WARP_WEIGHT_BITS - 1))) >> WARP_WEIGHT_BITS;
}

/* All channels of the 2 x 2 pixels from `top`, packed. */
K_FN u32 warp_blend_fixed(struct warp_weights w, GLOBAL const u8 *top, i32 stride, i32 channels)
{
    GLOBAL const u8 *bottom = top + stride;
    u32 color = 0;
    for (i32 c = 0; c < channels; c++)
        color |= warp_blend_levels(w, top[c], top[c + channels], bottom[c], bottom[c + channels])
                 << (8 * c);
    return color;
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
    struct warp_point point = warp_locate(args, out_x, out_y);
    i64 x = point.x, y = point.y;
    if (args->has_bands) {
        for (i32 band = 0; band < dst.at.shape.channels; band++)
            store_sample(view_at(dst, out_x, out_y), band, dst.at.shape.type,
                         warp_float(src, band, args, x, y).r);
        return;
    }
    if (!warp_is_fixed(args, src.at.shape) ||
        !warp_is_inside(src.at.shape, warp_whole(x), warp_whole(y))) {
        view_store(dst, out_x, out_y, warp_float(src, WARP_WHOLE_PIXEL, args, x, y));
        return;
    }
    u32 color = warp_blend_fixed(warp_fixed_weights((u32)x, (u32)y),
                                 view_at(src, warp_whole(x), warp_whole(y)), src.at.stride,
                                 src.at.shape.channels);
    warp_store_fixed(view_at(dst, out_x, out_y), color, src.at.shape.channels,
                     dst.at.shape.channels);
}

/* The channels of a source that has a fast path, or else 0. */
K_FN i32 warp_fast_channels(const struct warp_args *args, struct shape source, struct shape result)
{
    bool is_fast = args->filter == WARP_BILINEAR && source.type == SAMPLE_U8 && !args->has_bands &&
                   source.channels != 2 && has_color(source.channels) == has_color(result.channels);
    return is_fast ? source.channels : 0;
}
