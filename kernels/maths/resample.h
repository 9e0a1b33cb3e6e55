/*
 * Separable filters: Gaussians and resizing. The `resample` kernel does both axes of a u8 image in
 * fixed point, columns first; the `filter` kernel does one axis of an f32 image.
 */
#pragma once

#include "kernels/maths/pixel.h"

/* Fraction bits of the i16 values between the passes. Lanczos overshoot stays below 2^15. */
#define RESAMPLE_MID_BITS 6
/* With more, a second pass's sum could pass 2^31. */
#define RESAMPLE_MAX_SHIFT 16
/* So that one output pixel's inputs always fit a GPU tile. */
#define RESAMPLE_MAX_TAPS 512
/* Rows of weights are padded with zeros to a multiple of this. */
#define TAPS_PADDING 8

/* The weights along one axis. Offsets are bytes into the table. */
struct taps {
    i32 count; /* For each output. */
    /*
     * Sliding: all outputs share one symmetric row of weights, centred on themselves, and the
     * border is mirrored. Otherwise each has its own row and first input, all inside the image.
     */
    i32 sliding;
    i32 firsts, weights;
    i32 shift; /* i16 weights sum to 1 << shift. */
};

struct resample_args {
    struct taps across, down;
    i32 tile_width, tile_height; /* Outputs whose inputs fit RESAMPLE_TILE_SAMPLES. */
    i32 quarters;                /* Each output is the plain mean of its own block of 4 x 4. */
};

#define RESAMPLE_TILE_SAMPLES 8192
/* A tile's height is a multiple of this. */
#define RESAMPLE_TILE_ROWS 4

struct filter_args {
    struct taps taps;
    i32 vertical;
};

K_FN i32 padded_taps(i32 count)
{
    return (count + TAPS_PADDING - 1) & -TAPS_PADDING;
}

K_FN i32 taps_first(GLOBAL const u8 *table, struct taps taps, i32 output)
{
    return taps.sliding ? output - taps.count / 2
                        : ((GLOBAL const i32 *)(table + taps.firsts))[output];
}

/* The inputs of a run of outputs, before any mirroring. */
K_FN struct range taps_reach(GLOBAL const u8 *table, struct taps taps, i32 output, i32 outputs)
{
    i32 first = taps_first(table, taps, output);
    struct range reach = {first,
                          taps_first(table, taps, output + outputs - 1) + taps.count - first};
    return reach;
}

/* The part of the first input that `rect` is made from. It holds all that mirrors in. */
K_FN struct rect taps_needs(const struct task *task, struct rect rect, struct taps across,
                            struct taps down)
{
    struct range x = taps_reach(task->table, across, rect.x, rect.width);
    struct range y = taps_reach(task->table, down, rect.y, rect.height);
    return rect_intersect(make_rect(x.start, y.start, x.length, y.length),
                          shape_rect(task->src[0].at.shape));
}

K_FN i32 taps_row(struct taps taps, i32 output)
{
    return taps.sliding ? 0 : output * padded_taps(taps.count);
}

K_FN GLOBAL const i16 *taps_fixed(GLOBAL const u8 *table, struct taps taps, i32 output)
{
    return (GLOBAL const i16 *)(table + taps.weights) + taps_row(taps, output);
}

K_FN GLOBAL const float *taps_float(GLOBAL const u8 *table, struct taps taps, i32 output)
{
    return (GLOBAL const float *)(table + taps.weights) + taps_row(taps, output);
}

/* Each pass starts its sums at half of what it will shift out. */
K_FN i32 down_shift(struct taps down)
{
    return down.shift - RESAMPLE_MID_BITS;
}

K_FN i32 across_shift(struct taps across)
{
    return across.shift + RESAMPLE_MID_BITS;
}

K_FN i32 rounding_for(i32 shift)
{
    return 1 << (shift - 1);
}

K_FN u8 resample_finish(i32 sum, i32 shift)
{
    return (u8)clamp_int(sum >> shift, 0, 255);
}

/* The CPU keeps this many rows between the passes, each with room to align and to overrun. */
#define RESAMPLE_CPU_ROWS 4
/* Or this many when the taps slide, and then a vector's columns of all their inputs, as i16. */
#define RESAMPLE_BAND_ROWS 16

K_FN i32 resample_pitch(const struct task *task, const struct resample_args *args)
{
    struct range reach = taps_reach(task->table, args->across, task->rect.x, task->rect.width);
    /* Odd in cache lines, so that a column of a band spreads over the cache's sets. */
    return ((reach.length * task->dst.at.shape.channels + 128) & -64) + 32;
}

/* Channel `c` of output pixel (x, y). */
K_FN float filter_sample(const struct task *task, const struct filter_args *args, i32 x, i32 y,
                         i32 c)
{
    struct view src = task->src[0];
    i32 output = args->vertical ? y : x, first = taps_first(task->table, args->taps, output);
    i32 size = args->vertical ? src.at.shape.height : src.at.shape.width;
    GLOBAL const float *weights = taps_float(task->table, args->taps, output);
    float sum = 0.0f;
    for (i32 t = 0; t < args->taps.count; t++) {
        i32 at = mirror(first + t, size);
        GLOBAL const u8 *pixel = args->vertical ? view_at(src, x, at) : view_at(src, at, y);
        sum = fmaf(weights[t], ((GLOBAL const float *)pixel)[c], sum);
    }
    return canonical(sum);
}
