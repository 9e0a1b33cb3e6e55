/*
 * The compare kernel makes the grey of input 0 white where it is above that of input 1, less an
 * offset, and black elsewhere. Alpha is kept.
 */
#pragma once

#include "kernels/maths/pixel.h"

struct compare_args {
    i32 margin;   /* By which input 1 is larger on each side. */
    float offset; /* In sample values; for integers it is whole. */
};

/* Pixel x of three rows. */
K_FN void compare_pixel(GLOBAL u8 *out, GLOBAL const u8 *in, GLOBAL const u8 *other, i32 x,
                        float offset, i32 type, i32 channels)
{
    i32 i = x * channels;
    u32 own = load_level(in, i, type), bar = load_level(other, i, type);
    if (type == SAMPLE_F32)
        store_sample(out, i, type, bits_float(own) > bits_float(bar) - offset ? 1.0f : 0.0f);
    else
        store_level(out, i, type, (i32)own > (i32)bar - (i32)offset ? ~0u : 0u);
    if (channels == 2)
        store_level(out, i + 1, type, load_level(in, i + 1, type));
}
