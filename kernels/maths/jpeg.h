/* What decoding and encoding a baseline JPEG share: its grid of blocks, and the DCT's weights. */
#pragma once

#include "kernels/geometry.h"

#define JPEG_MCU_BLOCKS 6 /* At most: four of luma and two of chroma. */
#define JPEG_FIRST_RESTART 0xd0
#define JPEG_END_OF_IMAGE 0xd9

/* An MCU is `across` x `down` blocks of luma, and in colour one block each of Cb and Cr. */
struct jpeg_grid {
    i32 mcus_across, mcu_count;
    i32 across, down;
    i32 mcu_blocks;
};

K_FN struct jpeg_grid jpeg_grid_of(i32 width, i32 height, i32 across, i32 down, i32 channels)
{
    i32 mcus_across = divide_up(width, 8 * across);
    struct jpeg_grid grid = {mcus_across, mcus_across * divide_up(height, 8 * down), across, down,
                             across * down + channels - 1};
    return grid;
}

/* Of a block, by its place in the MCU. */
K_FN i32 jpeg_component_at(struct jpeg_grid grid, i32 place)
{
    return max_int(place + 1 - grid.across * grid.down, 0);
}

K_FN i32 jpeg_block_count(struct jpeg_grid grid)
{
    return grid.mcu_count * grid.mcu_blocks;
}

/* Where in its block a coefficient lies: they are coded up one diagonal and down the next. */
K_FN i32 jpeg_zigzag(i32 index)
{
    LOCAL_TABLE u8 places[64] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                                 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                                 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                                 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
    return places[index];
}

/*
 * The DCT's weights have 13 bits, and are those that libjpeg's factors multiply out to. Both turns
 * are their own transposes, so they serve either direction. Sums are unsigned, because those of a
 * damaged file may wrap.
 */
#define JPEG_DCT_ONE 8192

K_FN void jpeg_turn_even(u32 first, u32 second, u32 *out)
{
    out[0] = first * 10703 + second * 4433;
    out[1] = first * 4433 - second * 10704;
}

K_FN void jpeg_turn_odd(const u32 *in, u32 *out)
{
    out[0] = in[0] * 11363 + in[1] * 9633 + in[2] * 6437 + in[3] * 2260;
    out[1] = in[0] * 9633 - in[1] * 2259 - in[2] * 11362 - in[3] * 6436;
    out[2] = in[0] * 6437 - in[1] * 11362 + in[2] * 2261 + in[3] * 9633;
    out[3] = in[0] * 2260 - in[1] * 6436 + in[2] * 9633 - in[3] * 11363;
}
