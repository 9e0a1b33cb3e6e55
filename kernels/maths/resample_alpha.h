/*
 * Gaussians and resizing of u8 with alpha, columns first. It does in one kernel, to the same bytes,
 * what premultiplying, two `filter` steps and dividing do. Sixteen bits would not serve: the last
 * step divides by an alpha that may be 1 / 510, and every rounding before it grows as much.
 */
#pragma once

#include "kernels/maths/resample.h"

/* With more, a GPU's tile would be mostly margin. */
#define ALPHA_MAX_TAPS 256
/* Of a GPU's tile between the passes. It is odd, so that its rows begin in different banks. */
#define ALPHA_TILE_COLUMNS 489
/* The CPU's blocks are at most this wide and high. */
#define ALPHA_BLOCK_SIDE 32
/* So many neighbouring outputs are made together. */
#define ALPHA_RUN 4

struct resample_alpha_args {
    struct taps across, down;
    i32 tile_width; /* Outputs whose inputs fit ALPHA_TILE_COLUMNS. */
    i32 quarters;   /* As in struct resample_args. */
};

/* A power of two: the CPU's slots for the taps of a run, and for `ahead` lines past them. */
K_FN i32 ring_slots(struct taps taps, i32 ahead)
{
    i32 slots = 1;
    while (slots < taps.count + ALPHA_RUN - 1 + ahead)
        slots *= 2;
    return slots;
}

K_FN struct pixel pixel_add_weighted(struct pixel sum, float weight, struct pixel pixel)
{
    return make_pixel(fmaf(weight, pixel.r, sum.r), fmaf(weight, pixel.g, sum.g),
                      fmaf(weight, pixel.b, sum.b), fmaf(weight, pixel.a, sum.a));
}
