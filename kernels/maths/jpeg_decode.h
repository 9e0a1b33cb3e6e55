/*
 * From a JPEG's coefficients to its pixels. The constants and roundings are those that
 * libjpeg uses by default, so that a device gives the CPU's pixels.
 */
#pragma once

#include "kernels/maths/jpeg.h"

/*
 * A component's samples, in whole MCUs. The planes of a picture lie one after the other. A picture
 * that is shrunk while it is decoded fills only their top left.
 */
struct jpeg_plane {
    i32 first_block, blocks_across;
};

struct jpeg_unpack_args {
    u32 first_block; /* Of its planes. */
    u32 picture;     /* Its number in the batch. */
    i32 eighths;
};

#define JPEG_PIXELS_ROWS 4 /* For each thread, which has eight pixels of each. */

struct jpeg_pixels_args {
    struct jpeg_grid grid;
    u32 first_block;
    i32 eighths;
};

K_FN struct jpeg_plane jpeg_plane_of(struct jpeg_grid grid, i32 component)
{
    struct jpeg_plane luma = {0, grid.mcus_across * grid.across};
    struct jpeg_plane chroma = {(grid.across * grid.down + component - 1) * grid.mcu_count,
                                grid.mcus_across};
    return component ? chroma : luma;
}

/* In bytes from the picture's first plane. */
K_FN u64 jpeg_row_offset(struct jpeg_plane plane, i32 y)
{
    return 8 * (8 * (u64)plane.first_block + (u32)(y * plane.blocks_across));
}

/* The samples along a block. Chroma that is halved both ways shrinks less, and so matches luma. */
K_FN i32 jpeg_block_side(struct jpeg_grid grid, i32 component, i32 eighths)
{
    return component && grid.across == 2 && grid.down == 2 ? min_int(2 * eighths, 8) : eighths;
}

/*
 * One axis of the inverse DCT, from eight values `step` apart to the first `side` of those places.
 * With a side of 4 or 2, each result is a mean of neighbours among the eight, and its weights have
 * one or two more bits. It adds `level` to each result.
 */
K_FN void jpeg_inverse_dct(i32 *values, i32 step, i32 side, i32 shift, u32 level)
{
    u32 even_in[4], odd_in[4], even[4], odd[4];
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        even_in[i] = (u32)values[2 * i * step];
        odd_in[i] = (u32)values[(2 * i + 1) * step];
    }
    shift += side == 8 ? 0 : 4 / side;
    u32 offset = (2 * level + 1) << (shift - 1);
    if (side == 8) {
        u32 outer = (even_in[0] + even_in[2]) * JPEG_DCT_ONE + offset;
        u32 inner = (even_in[0] - even_in[2]) * JPEG_DCT_ONE + offset, turned[2];
        jpeg_turn_even(even_in[1], even_in[3], turned);
        jpeg_turn_odd(odd_in, odd);
        even[0] = outer + turned[0];
        even[1] = inner + turned[1];
        even[2] = inner - turned[1];
        even[3] = outer - turned[0];
    } else if (side == 4) {
        u32 mean = even_in[0] * 2 * JPEG_DCT_ONE + offset;
        u32 turned = even_in[1] * 15137 - even_in[3] * 6270;
        even[0] = mean + turned;
        even[1] = mean - turned;
        odd[0] = odd_in[0] * 20995 + odd_in[1] * 7373 - odd_in[2] * 4926 - odd_in[3] * 4176;
        odd[1] = odd_in[0] * 8697 - odd_in[1] * 17799 + odd_in[2] * 11893 - odd_in[3] * 1730;
    } else {
        even[0] = even_in[0] * 4 * JPEG_DCT_ONE + offset;
        odd[0] = odd_in[0] * 29692 - odd_in[1] * 10426 + odd_in[2] * 6967 - odd_in[3] * 5906;
    }
    UNROLL
    for (i32 i = 0; i < side / 2; i++) {
        values[i * step] = (i32)(even[i] + odd[i]) >> shift;
        values[(side - 1 - i) * step] = (i32)(even[i] - odd[i]) >> shift;
    }
}

/*
 * In place, to the block's top left `side` x `side`, and not yet clamped. Two extra bits are kept
 * between the axes. False if the values there pass 15 bits, or a lone sample passes 10, which only
 * damage brings about: libjpeg's sums then wrap or saturate, depending on the processor.
 */
K_FN bool jpeg_block_to_samples(i32 *block, i32 side)
{
    if (side == 1) {
        i32 mean = (block[0] + 4) >> 3;
        block[0] = mean + 128;
        return (u32)(mean + (1 << 9)) < 1 << 10;
    }
    u32 spread = 0;
    UNROLL
    for (i32 x = 0; x < 8; x++) {
        /* These columns cancel out in the means. */
        if (x && x % side == 0)
            continue;
        jpeg_inverse_dct(block + x, 8, side, 11, 0);
        UNROLL
        for (i32 y = 0; y < side; y++)
            spread |= (u32)(block[8 * y + x] + (1 << 14));
    }
    UNROLL
    for (i32 y = 0; y < side; y++)
        jpeg_inverse_dct(block + 8 * y, 1, side, 18, 128);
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
