/*
 * From pixels to a baseline JPEG's coded data, with libjpeg's constants and roundings, so that a
 * device writes the CPU's bytes. The data is made in chunks, a group of threads to each. Their bits
 * are then joined into bytes, with a zero after every FF and a marker after every restart interval.
 */
#pragma once

#include "kernels/maths/jpeg.h"

/* The first MCU among them is the chunk before's last: only its DC values are wanted. */
#define JPEG_CHUNK_BLOCKS 192
/* A block has at most 64 codes of 26 bits with their values; the uncoded MCU leaves some slack. */
#define JPEG_CHUNK_WORDS (JPEG_CHUNK_BLOCKS * 64 * 26 / 32)

#define JPEG_RECIPROCAL_BITS 20
#define JPEG_CODE_SHIFT 5

/* One for luma and one for chroma. */
struct jpeg_coding {
    u32 quantizers[64];  /* In coded order: the step, and from bit 8 on its reciprocal. */
    u32 dc[16], ac[256]; /* For each symbol: the length, and from JPEG_CODE_SHIFT on the code. */
};

struct jpeg_chunk {
    u32 bits;
    u32 skipped; /* Its first bits, which fill the last byte of the chunk before. */
    u32 bytes;   /* That it adds to the file. */
};

/* The grid of each launch has a group to each chunk, and a row to each interval. */
struct jpeg_encode_args {
    struct jpeg_grid grid;
    i32 interval; /* In MCUs. */
    i32 intervals, chunks_per_interval;
    u32 capacity; /* Of the coded data; a chunk that would pass it is not written. */
};

K_FN i32 jpeg_chunk_mcus(struct jpeg_grid grid)
{
    return JPEG_CHUNK_BLOCKS / grid.mcu_blocks - 1;
}

/* JFIF's conversion, with weights of 16 bits. */
K_FN i32 jpeg_luma(i32 r, i32 g, i32 b)
{
    return (19595 * r + 38470 * g + 7471 * b + (1 << 15)) >> 16;
}

K_FN i32 jpeg_cb(i32 r, i32 g, i32 b)
{
    return (32768 * b - 11059 * r - 21709 * g + (257 << 15) - 1) >> 16;
}

K_FN i32 jpeg_cr(i32 r, i32 g, i32 b)
{
    return (32768 * r - 27439 * g - 5329 * b + (257 << 15) - 1) >> 16;
}

/* The mean of four. The rounding alternates from column to column, so that it has no bias. */
K_FN i32 jpeg_downsample(i32 sum, i32 x)
{
    return (sum + 1 + x % 2) >> 2;
}

/* One axis of the DCT, over eight values `step` apart. */
K_FN void jpeg_forward_dct(i32 *values, i32 step, i32 shift)
{
    u32 sums[4], differences[4], odd[4];
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        sums[i] = (u32)(values[i * step] + values[(7 - i) * step]);
        differences[i] = (u32)(values[i * step] - values[(7 - i) * step]);
    }
    u32 outer = sums[0] + sums[3], inner = sums[1] + sums[2], turned[2];
    jpeg_turn_even(sums[0] - sums[3], sums[1] - sums[2], turned);
    jpeg_turn_odd(differences, odd);
    u32 even[4] = {(outer + inner) * JPEG_DCT_ONE, turned[0], (outer - inner) * JPEG_DCT_ONE,
                   turned[1]};
    u32 half_unit = 1u << (shift - 1);
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        values[2 * i * step] = (i32)(even[i] + half_unit) >> shift;
        values[(2 * i + 1) * step] = (i32)(odd[i] + half_unit) >> shift;
    }
}

/* In place, from samples less 128, to eight times the coefficients. */
K_FN void jpeg_samples_to_block(i32 *block)
{
    UNROLL
    for (i32 y = 0; y < 8; y++)
        jpeg_forward_dct(block + 8 * y, 1, 11);
    UNROLL
    for (i32 x = 0; x < 8; x++)
        jpeg_forward_dct(block + x, 8, 15);
}

K_FN u32 jpeg_quantizer(u32 step)
{
    return step | ((1u << JPEG_RECIPROCAL_BITS) / step + 1) << 8;
}

/* Rounds half away from zero. Dividends stay below 2^11 and steps below 2^8, so it is exact. */
K_FN i32 jpeg_quantize(i32 eightfold, u32 quantizer)
{
    u32 dividend = ((u32)max_int(eightfold, -eightfold) + 4 * (quantizer & 0xff)) / 8;
    i32 quotient = (i32)(dividend * (quantizer >> 8) >> JPEG_RECIPROCAL_BITS);
    return eightfold < 0 ? -quotient : quotient;
}

/* A value, and the zeros before it. With no value, none end the block and 15 stand for sixteen. */
K_FN i16 jpeg_symbol(i32 value, i32 zeros)
{
    return (i16)(16 * value + zeros);
}
