/*
 * From pixels to a baseline JPEG's coded data, with libjpeg's constants and roundings, so that the
 * coefficients are its own. A device makes the data in chunks, a group of threads to each. Their
 * bits are then joined into bytes, with a zero after every FF and a marker after every restart
 * interval.
 */
#pragma once

#include "kernels/maths/jpeg.h"
#include "kernels/maths/jpeg_codes.h"

/* The first MCU among them is the chunk before's last: only its DC values are wanted. */
#define JPEG_CHUNK_BLOCKS 192
/* A block has at most 64 codes of 26 bits with their values; the uncoded MCU leaves some slack. */
#define JPEG_CHUNK_WORDS (JPEG_CHUNK_BLOCKS * 64 * 26 / 32)
/* Up to 64 symbols of each block, and their count. */
#define JPEG_CHUNK_SYMBOLS (JPEG_CHUNK_BLOCKS * 65)

/* Between its two axes, the DCT keeps two more bits. */
#define JPEG_ROW_SHIFT 11
#define JPEG_COLUMN_SHIFT 15
#define JPEG_RECIPROCAL_BITS 20

/* One for luma and one for chroma, each row by row. */
struct jpeg_quantizers {
    u32 steps[64];      /* The step, and from bit 8 on its reciprocal. */
    u32 dead_zones[64]; /* A coefficient of less, in eighths, becomes zero. */
};

/* What a device's launches share. The host fills in the quantizers, and zeros the rest. */
struct jpeg_coding {
    struct jpeg_quantizers quantizers[2];
    u32 symbols[JPEG_CODE_TABLES][256]; /* How often each occurs, and later its jpeg_code_at(). */
    struct jpeg_code_table tables[JPEG_CODE_TABLES];
};

/* What a device puts before the coded data. */
struct jpeg_data_head {
    struct jpeg_code_table tables[JPEG_CODE_TABLES];
    u32 size;
};

struct jpeg_chunk {
    u32 bits;
    u32 skipped; /* Its first bits, which fill the last byte of the chunk before. */
    u32 bytes;   /* That it adds to the file. */
};

/* The grid of each launch but the tables' has a group to each chunk, and a row to each interval. */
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

struct jpeg_color {
    i32 luma, cb, cr;
};

/* Of one of the RGB pixels that lie packed in `words`: JFIF's conversion, with 16-bit weights. */
K_FN struct jpeg_color jpeg_color_at(const u32 *words, i32 index)
{
    i32 rgb[3];
    UNROLL
    for (i32 c = 0; c < 3; c++)
        rgb[c] = (i32)(words[(3 * index + c) / 4] >> ((3 * index + c) % 4 * 8) & 0xff);
    /* The weights of luma add up to one and those of chroma to nothing, so green drops out. */
    i32 red = rgb[0] - rgb[1], blue = rgb[2] - rgb[1];
    struct jpeg_color color = {rgb[1] + ((19595 * red + 7471 * blue + (1 << 15)) >> 16),
                               (32768 * blue - 11059 * red + (257 << 15) - 1) >> 16,
                               (32768 * red - 5329 * blue + (257 << 15) - 1) >> 16};
    return color;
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
        jpeg_forward_dct(block + 8 * y, 1, JPEG_ROW_SHIFT);
    UNROLL
    for (i32 x = 0; x < 8; x++)
        jpeg_forward_dct(block + x, 8, JPEG_COLUMN_SHIFT);
}

K_FN u32 jpeg_step(u32 step)
{
    return step | ((1u << JPEG_RECIPROCAL_BITS) / step + 1) << 8;
}

/* Rounds half away from zero. Dividends stay below 2^11 and steps below 2^8, so it is exact. */
K_FN i32 jpeg_quantize(i32 eightfold, u32 step, u32 dead_zone)
{
    i32 magnitude = max_int(eightfold, -eightfold);
    u32 dividend = ((u32)magnitude + 4 * (step & 0xff)) / 8;
    i32 quotient = (i32)(dividend * (step >> 8) >> JPEG_RECIPROCAL_BITS);
    quotient = magnitude < (i32)dead_zone ? 0 : quotient;
    return eightfold < 0 ? -quotient : quotient;
}

/* A value is coded as its size, in a symbol, and then that many bits. */
K_FN u32 jpeg_value_size(i32 value)
{
    return (u32)(31 - leading_zeros(2 * (u32)max_int(value, -value) + 1));
}

K_FN u32 jpeg_value_bits(i32 value, u32 size)
{
    return (u32)(value - (value < 0)) & ((1u << size) - 1);
}
