/* The AC coefficients of one block of a JPEG with several scans, once its codes have been found. */
#pragma once

#include "kernels/maths/jpeg_decode.h"

/* Marks the start of a block that an earlier end-of-band code covers: it has only corrections. */
#define JPEG_NO_CODES 0x80000000u

/* What one scan gives of one component's AC coefficients. */
struct jpeg_band {
    i32 component;
    i32 across, down; /* The blocks that it covers, which may be fewer than the plane has. */
    i32 first, last, low_bit;
    i32 refines;
    u32 starts_offset; /* Of a u32 for each block of the plane: its first bit in the data. */
    u8 counts[16], symbols[256];
};

/*
 * A picture whose codes the host has skimmed. Its bands follow, in the file's order. Offsets count
 * bytes from this header.
 */
struct jpeg_coefficients {
    struct jpeg_grid grid;
    u16 quantizers[3][64]; /* In coded order. */
    i32 band_count;
    u32 dcs_offset;  /* Of an i16 for each block of the planes. */
    u32 data_offset; /* Of the scans' data, without stuffing. */
};

struct jpeg_code {
    i32 length; /* 0 if there is no such code. */
    u32 index;  /* Of its symbol. */
};

/* The code that these 16 bits begin with. `counts` has the number of codes of each length. */
K_FN struct jpeg_code jpeg_find_code(GLOBAL const u8 *counts, u32 bits)
{
    struct jpeg_code code = {0, 0};
    u32 first = 0; /* Of the codes of each length. */
    for (i32 length = 1; length <= 16; length++) {
        u32 count = counts[length - 1], rank = (bits >> (16 - length)) - first;
        if (rank < count) {
            code.length = length;
            code.index += rank;
            break;
        }
        first = 2 * (first + count);
        code.index += count;
    }
    return code;
}

/* Bytes that must follow the data, since two whole words are loaded. */
#define JPEG_READ_AHEAD 8

K_FN u32 jpeg_bits_at(GLOBAL const u32 *data, u32 position)
{
    u64 high = reverse_bytes(data[position / 32]), low = reverse_bytes(data[position / 32 + 1]);
    return (u32)((high << 32 | low) >> (32 - position % 32));
}

/*
 * Adds a band to a block, whose coefficients lie `step` apart and have their bits in `nonzero`. The
 * skim has proved the codes valid and within the data, but not that their runs stay in the band.
 */
K_FN bool jpeg_read_band(GLOBAL const struct jpeg_band *band, GLOBAL const u32 *data, u32 start,
                         SHARED i16 *block, i32 step, u64 *nonzero)
{
    i32 last = band->last, unit = 1 << band->low_bit;
    i32 run = -1, value = 0; /* The zeros that are left to pass, and what follows them. */
    u64 known = *nonzero & (~(u64)0 >> (63 - last));
    u32 position = start & ~JPEG_NO_CODES;
    bool ended = start & JPEG_NO_CODES;
    for (i32 k = band->first; k <= last && (!ended || known >> k); k++) {
        if (!ended && run < 0) {
            u32 bits = jpeg_bits_at(data, position);
            struct jpeg_code code = jpeg_find_code(band->counts, bits >> 16);
            i32 symbol = band->symbols[code.index % 256], size = symbol & 15;
            value = (i32)(bits << code.length >> 1 >> (31 - size));
            value -= 2 * value < 1 << size ? (1 << size) - 1 : 0;
            ended = !size && symbol >> 4 != 15;
            run = ended ? -1 : symbol >> 4;
            position += (u32)(code.length + (ended ? symbol >> 4 : size));
        }
        SHARED i16 *coefficient = block + k * step;
        if (known >> k & 1) {
            if (jpeg_bits_at(data, position++) >> 31)
                *coefficient = (i16)(*coefficient + (*coefficient < 0 ? -unit : unit));
        } else if (!ended && run-- == 0) {
            *coefficient = (i16)(value * unit);
            *nonzero |= (u64)(value != 0) << k;
        }
    }
    /* Sixteen zeros may overrun the band of a first scan. */
    return run < 0 || (!value && !band->refines);
}

/* A component's block (x, y), in coded order. False if the picture is damaged. */
K_FN bool jpeg_read_bands(GLOBAL const struct jpeg_coefficients *picture, i32 component, i32 x,
                          i32 y, SHARED i16 *block, i32 step)
{
    GLOBAL const u8 *base = (GLOBAL const u8 *)picture;
    struct jpeg_plane plane = jpeg_plane_of(picture->grid, component);
    i32 index = y * plane.blocks_across + x;
    block[0] = ((GLOBAL const i16 *)(base + picture->dcs_offset))[plane.first_block + index];
    for (i32 k = 1; k < 64; k++)
        block[k * step] = 0;
    u64 nonzero = 0;
    for (i32 i = 0; i < picture->band_count; i++) {
        GLOBAL const struct jpeg_band *band = (GLOBAL const struct jpeg_band *)(picture + 1) + i;
        if (band->component == component && x < band->across && y < band->down &&
            !jpeg_read_band(band, (GLOBAL const u32 *)(base + picture->data_offset),
                            ((GLOBAL const u32 *)(base + band->starts_offset))[index], block, step,
                            &nonzero))
            return false;
    }
    return true;
}
