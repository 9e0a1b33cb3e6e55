/*
 * From a JPEG's coefficients to its pixels. The constants and roundings are those that
 * libjpeg uses by default, so that a device gives the CPU's pixels.
 */
#pragma once

#include "kernels/maths/jpeg.h"

/* A component's samples, in whole MCUs. The planes of a picture lie one after the other. */
struct jpeg_plane {
    i32 first_block, blocks_across;
};

struct jpeg_unpack_args {
    u32 first_block; /* Of its planes. */
    u32 picture;     /* Its number in the batch. */
};

#define JPEG_PIXELS_ROWS 4 /* For each thread, which has eight pixels of each. */

struct jpeg_pixels_args {
    struct jpeg_grid grid;
    u32 first_block;
};

K_FN struct jpeg_plane jpeg_plane_of(struct jpeg_grid grid, i32 component)
{
    struct jpeg_plane luma = {0, grid.mcus_across * grid.across};
    struct jpeg_plane chroma = {(grid.across * grid.down + component - 1) * grid.mcu_count,
                                grid.mcus_across};
    return component ? chroma : luma;
}

/* One axis of the inverse DCT, over eight values `step` apart. It adds `level` to each result. */
K_FN void jpeg_inverse_dct(i32 *values, i32 step, i32 shift, u32 level)
{
    u32 even_in[4], odd_in[4], turned[2], odd[4];
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        even_in[i] = (u32)values[2 * i * step];
        odd_in[i] = (u32)values[(2 * i + 1) * step];
    }
    jpeg_turn_even(even_in[1], even_in[3], turned);
    jpeg_turn_odd(odd_in, odd);
    u32 offset = (2 * level + 1) << (shift - 1);
    u32 outer = (even_in[0] + even_in[2]) * JPEG_DCT_ONE + offset;
    u32 inner = (even_in[0] - even_in[2]) * JPEG_DCT_ONE + offset;
    u32 even[4] = {outer + turned[0], inner + turned[1], inner - turned[1], outer - turned[0]};
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        values[i * step] = (i32)(even[i] + odd[i]) >> shift;
        values[(7 - i) * step] = (i32)(even[i] - odd[i]) >> shift;
    }
}

/*
 * In place, and not yet clamped. Two extra bits are kept between the axes. False if the values
 * there pass 15 bits, which only damage brings about: libjpeg's sums then wrap or saturate,
 * depending on the processor.
 */
K_FN bool jpeg_block_to_samples(i32 *block)
{
    u32 spread = 0;
    UNROLL
    for (i32 x = 0; x < 8; x++) {
        jpeg_inverse_dct(block + x, 8, 11, 0);
        UNROLL
        for (i32 y = 0; y < 8; y++)
            spread |= (u32)(block[8 * y + x] + (1 << 14));
    }
    UNROLL
    for (i32 y = 0; y < 8; y++)
        jpeg_inverse_dct(block + 8 * y, 1, 18, 128);
    return spread < 1 << 15;
}

/* The subsampled chroma that is second nearest to a pixel, along an axis of `side` pixels. */
K_FN i32 jpeg_far_sample(i32 at, i32 side)
{
    return clamp_int((at >> 1) + (at & 1 ? 1 : -1), 0, (side - 1) >> 1);
}

/* JFIF's conversion, with weights of 16 bits. The results are not yet clamped. */
K_FN void jpeg_to_rgb(i32 luma, i32 cb, i32 cr, i32 *rgb)
{
    i32 base = (luma << 16) + (1 << 15);
    cb -= 128;
    cr -= 128;
    rgb[0] = (base + 91881 * cr) >> 16;
    rgb[1] = (base - 22554 * cb - 46802 * cr) >> 16;
    rgb[2] = (base + 116130 * cb) >> 16;
}
