/*
 * From a baseline JPEG's coefficients to its pixels. The constants and roundings are those that
 * libjpeg uses by default, so that a device gives the CPU's pixels.
 */
#pragma once

#include "kernels/geometry.h"

#define JPEG_MCU_BLOCKS 6 /* At most: four of luma and two of chroma. */

/* An MCU is `across` x `down` blocks of luma, and in colour one block each of Cb and Cr. */
struct jpeg_grid {
    i32 mcus_across, mcu_count;
    i32 across, down;
    i32 mcu_blocks;
};

/* A component's samples, in whole MCUs. The planes of a picture lie one after the other. */
struct jpeg_plane {
    i32 first_block, blocks_across;
};

struct jpeg_pixels_args {
    struct jpeg_grid grid;
    u32 first_block;
};

/* Of a block, by its place in the MCU. */
K_FN i32 jpeg_component_at(struct jpeg_grid grid, i32 place)
{
    return max_int(place + 1 - grid.across * grid.down, 0);
}

K_FN i32 jpeg_block_count(struct jpeg_grid grid)
{
    return grid.mcu_count * grid.mcu_blocks;
}

K_FN struct jpeg_plane jpeg_plane_of(struct jpeg_grid grid, i32 component)
{
    struct jpeg_plane luma = {0, grid.mcus_across * grid.across};
    struct jpeg_plane chroma = {(grid.across * grid.down + component - 1) * grid.mcu_count,
                                grid.mcus_across};
    return component ? chroma : luma;
}

/*
 * One axis of the inverse DCT, over eight values `step` apart, with weights of 13 bits. Unsigned,
 * because the sums of a damaged file may wrap.
 */
K_FN void jpeg_inverse_dct(i32 *values, i32 step, i32 shift)
{
    u32 in[8];
    UNROLL
    for (i32 i = 0; i < 8; i++)
        in[i] = (u32)values[i * step];
    u32 half_unit = 1u << (shift - 1);
    u32 outer = (in[0] + in[4]) * 8192 + half_unit, inner = (in[0] - in[4]) * 8192 + half_unit;
    u32 outer_turn = in[2] * 10703 + in[6] * 4433, inner_turn = in[2] * 4433 - in[6] * 10704;
    u32 even[4] = {outer + outer_turn, inner + inner_turn, inner - inner_turn, outer - outer_turn};
    u32 odd[4] = {
        in[1] * 11363 + in[3] * 9633 + in[5] * 6437 + in[7] * 2260,
        in[1] * 9633 - in[3] * 2259 - in[5] * 11362 - in[7] * 6436,
        in[1] * 6437 - in[3] * 11362 + in[5] * 2261 + in[7] * 9633,
        in[1] * 2260 - in[3] * 6436 + in[5] * 9633 - in[7] * 11363,
    };
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        values[i * step] = (i32)(even[i] + odd[i]) >> shift;
        values[(7 - i) * step] = (i32)(even[i] - odd[i]) >> shift;
    }
}

/* In place. Two extra bits are kept between the axes. */
K_FN void jpeg_block_to_samples(i32 *block)
{
    UNROLL
    for (i32 x = 0; x < 8; x++)
        jpeg_inverse_dct(block + x, 8, 11);
    UNROLL
    for (i32 y = 0; y < 8; y++) {
        jpeg_inverse_dct(block + 8 * y, 1, 18);
        UNROLL
        for (i32 x = 0; x < 8; x++)
            block[8 * y + x] = clamp_int(block[8 * y + x] + 128, 0, 255);
    }
}

/* The subsampled chroma that is second nearest to a pixel, along an axis of `side` pixels. */
K_FN i32 jpeg_far_sample(i32 at, i32 side)
{
    return clamp_int(at / 2 + (at % 2 ? 1 : -1), 0, (side - 1) / 2);
}

/*
 * Chroma weighs 3 to 1 along each axis; `near` and `far` are two columns, already so weighed. The
 * rounding alternates, so that it has no bias.
 */
K_FN i32 jpeg_upsample(i32 near, i32 far, i32 x, i32 down)
{
    i32 rounding = down == 2 ? 8 - x % 2 : 4 + 4 * (x % 2);
    return (3 * near + far + rounding) >> 4;
}

/* JFIF's conversion, with weights of 16 bits. Red is the lowest byte. */
K_FN u32 jpeg_to_rgb(i32 luma, i32 cb, i32 cr)
{
    i32 base = (luma << 16) + (1 << 15);
    cb -= 128;
    cr -= 128;
    return (u32)(clamp_int((base + 91881 * cr) >> 16, 0, 255) |
                 clamp_int((base - 22554 * cb - 46802 * cr) >> 16, 0, 255) << 8 |
                 clamp_int((base + 116130 * cb) >> 16, 0, 255) << 16);
}
