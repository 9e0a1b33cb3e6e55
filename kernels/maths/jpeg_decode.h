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

/* A block that the host has decoded is cut short after its last such run that is not all zeros. */
#define JPEG_UNIT_COEFFICIENTS 8
#define JPEG_UNIT_BYTES 16

/*
 * A picture whose codes the host has read. A u32 for each block follows, and one more: the unit
 * where its coefficients begin, counted from this header. Blocks come a row of MCUs at a time, and
 * within that as in the planes. Coefficients and quantizers are in coded order.
 */
struct jpeg_coefficients {
    struct jpeg_grid grid;
    u16 quantizers[3][64];
};

struct jpeg_unpack_args {
    u32 first_block; /* Of its planes. */
    u32 picture;     /* Its number in the batch. */
};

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

/* One axis of the inverse DCT, over eight values `step` apart. */
K_FN void jpeg_inverse_dct(i32 *values, i32 step, i32 shift)
{
    u32 even_in[4], odd_in[4], turned[2], odd[4];
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        even_in[i] = (u32)values[2 * i * step];
        odd_in[i] = (u32)values[(2 * i + 1) * step];
    }
    jpeg_turn_even(even_in[1], even_in[3], turned);
    jpeg_turn_odd(odd_in, odd);
    u32 half_unit = 1u << (shift - 1);
    u32 outer = (even_in[0] + even_in[2]) * JPEG_DCT_ONE + half_unit;
    u32 inner = (even_in[0] - even_in[2]) * JPEG_DCT_ONE + half_unit;
    u32 even[4] = {outer + turned[0], inner + turned[1], inner - turned[1], outer - turned[0]};
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        values[i * step] = (i32)(even[i] + odd[i]) >> shift;
        values[(7 - i) * step] = (i32)(even[i] - odd[i]) >> shift;
    }
}

/*
 * In place. Two extra bits are kept between the axes. False if the values there pass 15 bits, which
 * only damage brings about: libjpeg's sums then wrap or saturate, depending on the processor.
 */
K_FN bool jpeg_block_to_samples(i32 *block)
{
    u32 spread = 0;
    UNROLL
    for (i32 x = 0; x < 8; x++) {
        jpeg_inverse_dct(block + x, 8, 11);
        UNROLL
        for (i32 y = 0; y < 8; y++)
            spread |= (u32)(block[8 * y + x] + (1 << 14));
    }
    UNROLL
    for (i32 y = 0; y < 8; y++) {
        jpeg_inverse_dct(block + 8 * y, 1, 18);
        UNROLL
        for (i32 x = 0; x < 8; x++)
            block[8 * y + x] = clamp_int(block[8 * y + x] + 128, 0, 255);
    }
    return spread < 1 << 15;
}

/* The subsampled chroma that is second nearest to a pixel, along an axis of `side` pixels. */
K_FN i32 jpeg_far_sample(i32 at, i32 side)
{
    return clamp_int((at >> 1) + (at & 1 ? 1 : -1), 0, (side - 1) >> 1);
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

/* The same for chroma that is halved only downwards; `column` is weighed as above. */
K_FN i32 jpeg_upsample_down(i32 column, i32 y)
{
    return (column + 1 + y % 2) >> 2;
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
