/* JPEG encoding, first launch: each group turns a chunk's pixels into its bits. */
#pragma once

#include "kernels/gpu/scan.h"
#include "kernels/maths/jpeg_encode.h"

#define JPEG_COLOR_MCUS (JPEG_CHUNK_BLOCKS / JPEG_MCU_BLOCKS)
#define JPEG_NO_DC 0x7fff

/* One thread's block. In colour, a warp has the blocks of one place in their MCUs. */
struct chunk_block {
    i32 slot, place; /* Its MCU within the chunk, and its place in that. */
    i32 x, y;        /* Of the MCU. */
    bool is_in_interval;
};

K_FN struct chunk_block chunk_block_of(struct jpeg_encode_args args, bool is_color)
{
    i32 thread = group_thread(), side = is_color ? 16 : 8;
    i32 slot = is_color ? thread % JPEG_COLOR_MCUS : thread;
    i32 in_interval = group_x() * jpeg_chunk_mcus(args.grid) + slot - 1;
    i32 mcu = group_y() * args.interval + in_interval;
    struct chunk_block block = {
        slot,
        is_color ? thread / JPEG_COLOR_MCUS : 0,
        mcu % args.grid.mcus_across * side,
        mcu / args.grid.mcus_across * side,
        in_interval >= 0 && in_interval < args.interval && mcu < args.grid.mcu_count,
    };
    return block;
}

/* Each block has a column of 32 words: first for its samples, then for its symbols. */
K_FN SHARED u32 *column_word(SHARED u32 *columns, i32 block, i32 index)
{
    return columns + index * JPEG_CHUNK_BLOCKS + block;
}

K_FN SHARED i16 *own_symbol(SHARED u32 *columns, i32 index)
{
    return (SHARED i16 *)column_word(columns, group_thread(), index >> 1) + (index & 1);
}

/* `count` pixels from a multiple of that on. The last column repeats beyond the edge. */
K_FN void load_pixels(struct view src, i32 x, i32 y, i32 count, i32 channels, u32 *words)
{
    GLOBAL const u8 *row = src.pixels + (i64)y * src.at.stride;
    if (x + count <= src.at.shape.width) {
        UNROLL
        for (i32 i = 0; i < count * channels / 8; i++) {
            u64 pair = ((GLOBAL const u64 *)(row + x * channels))[i];
            words[2 * i] = (u32)pair;
            words[2 * i + 1] = (u32)(pair >> 32);
        }
        return;
    }
    UNROLL
    for (i32 i = 0; i < count * channels / 4; i++) {
        words[i] = 0;
        UNROLL
        for (i32 at = 4 * i; at < 4 * i + 4; at++) {
            i32 column = min_int(x + at / channels, src.at.shape.width - 1);
            words[i] |= (u32)row[column * channels + at % channels] << (at % 4 * 8);
        }
    }
}

K_FN void sample_grey(struct view src, struct chunk_block block, SHARED u32 *columns)
{
    for (i32 row = 0; row < 8; row++) {
        u32 words[2];
        load_pixels(src, block.x, min_int(block.y + row, src.at.shape.height - 1), 8, 1, words);
        *column_word(columns, block.slot, 2 * row) = words[0];
        *column_word(columns, block.slot, 2 * row + 1) = words[1];
    }
}

/* Sixteen pixels: their luma goes into four words, and their chroma is added up in pairs. */
K_FN void convert_row(struct view src, i32 x, i32 y, u32 *luma, i32 *cb, i32 *cr)
{
    u32 words[12];
    load_pixels(src, x, y, 16, 3, words);
    UNROLL
    for (i32 i = 0; i < 16; i++) {
        i32 rgb[3];
        UNROLL
        for (i32 c = 0; c < 3; c++)
            rgb[c] = (i32)byte_of(words[(3 * i + c) / 4], (3 * i + c) % 4);
        luma[i / 4] |= (u32)jpeg_luma(rgb[0], rgb[1], rgb[2]) << (i % 4 * 8);
        cb[i / 2] += jpeg_cb(rgb[0], rgb[1], rgb[2]);
        cr[i / 2] += jpeg_cr(rgb[0], rgb[1], rgb[2]);
    }
}

K_FN u32 downsample_four(const i32 *sums)
{
    u32 word = 0;
    UNROLL
    for (i32 i = 0; i < 4; i++)
        word |= (u32)jpeg_downsample(sums[i], i) << (8 * i);
    return word;
}

/* Two rows of an MCU to each thread. Below the picture, each plane repeats its own last row. */
K_FN void sample_color(struct view src, struct chunk_block block, SHARED u32 *columns)
{
    i32 pair = block.place, y = block.y + 2 * pair, last = src.at.shape.height - 1;
    i32 top = min_int(y, last & ~1), cb[8] = {0}, cr[8] = {0};
    u32 upper[4] = {0}, lower[4] = {0};
    convert_row(src, block.x, top, upper, cb, cr);
    convert_row(src, block.x, min_int(top + 1, last), lower, cb, cr);
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        i32 luma = (pair / 4 * 2 + i / 2) * JPEG_COLOR_MCUS + block.slot, at = pair % 4 * 4 + i % 2;
        *column_word(columns, luma, at) = y > last ? lower[i] : upper[i];
        *column_word(columns, luma, at + 2) = lower[i];
        *column_word(columns, (4 + i / 2) * JPEG_COLOR_MCUS + block.slot, 2 * pair + i % 2) =
            downsample_four((i / 2 ? cr : cb) + i % 2 * 4);
    }
}

/* Replaces the thread's samples with symbols, the first being its DC value. Returns their count. */
K_FN i32 transform_block(SHARED u32 *columns, GLOBAL const struct jpeg_coding *coding)
{
    i32 values[64];
    UNROLL
    for (i32 i = 0; i < 64; i++)
        values[i] = (i32)byte_of(*column_word(columns, group_thread(), i / 4), i % 4) - 128;
    jpeg_samples_to_block(values);
    i32 written = 0, count = 0, zeros = 0, value = 0;
    UNROLL
    for (i32 i = 0; i < 64; i++) {
        value = jpeg_quantize(values[jpeg_zigzag(i)], coding->quantizers[i]);
        bool counts = value || i == 0;
        if (counts || zeros == 15)
            *own_symbol(columns, written++) = jpeg_symbol(value, zeros);
        zeros = counts ? 0 : (zeros + 1) & 15;
        count = counts ? written : count;
    }
    if (!value)
        *own_symbol(columns, count++) = jpeg_symbol(0, 0);
    return count;
}

/* The DC value before the block's. `dcs` are in the file's order, and its own is at `order`. */
K_FN i32 dc_before(SHARED const i16 *dcs, i32 order, i32 place, bool is_color)
{
    if (!is_color || place >= 4)
        return dcs[order - (is_color ? JPEG_MCU_BLOCKS : 1)];
    do
        order -= order % JPEG_MCU_BLOCKS ? 1 : 3;
    while (dcs[order] == JPEG_NO_DC);
    return dcs[order];
}

struct code {
    u32 bits, length;
};

K_FN struct code code_of(SHARED u32 *columns, GLOBAL const struct jpeg_coding *coding, i32 index)
{
    i32 symbol = *own_symbol(columns, index), value = symbol >> 4;
    u32 size = (u32)(32 - leading_zeros((u32)max_int(value, -value)));
    u32 entry = (index ? coding->ac : coding->dc)[(u32)symbol % 16 * 16 + size];
    struct code code = {entry >> JPEG_CODE_SHIFT << size |
                            ((u32)(value - (value < 0)) & ((1u << size) - 1)),
                        entry % (1 << JPEG_CODE_SHIFT) + size};
    return code;
}

/* Neighbouring blocks share words, which start as zeros. The first bit is a word's highest. */
K_FN void write_codes(SHARED u32 *columns, GLOBAL const struct jpeg_coding *coding, i32 count,
                      GLOBAL u32 *words, u32 position)
{
    u64 pending = 0;
    u32 used = position % 32;
    words += position / 32;
    for (i32 i = 0; i < count; i++) {
        struct code code = code_of(columns, coding, i);
        pending = pending << code.length | code.bits;
        used += code.length;
        if (used >= 32) {
            used -= 32;
            atomic_set_bits(words++, (u32)(pending >> used));
        }
    }
    if (count && used)
        atomic_set_bits(words, (u32)pending << (32 - used));
}

K_FN u32 chunk_index(struct jpeg_encode_args args)
{
    return (u32)(group_y() * args.chunks_per_interval + group_x());
}

/* The picture is in src0, and `tables` has two struct jpeg_codings. src1 gets the jpeg_chunks. */
K_ENTRY void k_jpeg_code(TASK_PARAMETERS, struct jpeg_encode_args args)
{
    SHARED_ARRAY u32 columns[32 * JPEG_CHUNK_BLOCKS], scratch[SCAN_WORDS];
    SHARED_ARRAY i16 dcs[GPU_GROUP_SIZE];
    struct view src = TASK.src[0];
    bool is_color = has_color(src.at.shape.channels);
    bool has_block = group_thread() < JPEG_CHUNK_BLOCKS;
    struct chunk_block block = chunk_block_of(args, is_color);
    if (block.is_in_interval && is_color)
        sample_color(src, block, columns);
    else if (block.is_in_interval && has_block)
        sample_grey(src, block, columns);
    group_barrier();

    GLOBAL const struct jpeg_coding *coding =
        (GLOBAL const struct jpeg_coding *)tables + (block.place >= 4);
    i32 order = has_block ? block.slot * args.grid.mcu_blocks + block.place : group_thread();
    /* Luma that lies wholly beyond the edge is coded as flat, and as no change. */
    bool is_beyond = block.place < 4 && !shape_holds(src.at.shape, block.x + block.place % 2 * 8,
                                                     block.y + block.place / 2 * 8);
    i32 count = 0, dc = 0;
    if (has_block && block.is_in_interval && is_beyond) {
        *own_symbol(columns, count++) = jpeg_symbol(0, 0);
        *own_symbol(columns, count++) = jpeg_symbol(0, 0);
        dc = JPEG_NO_DC;
    } else if (has_block && block.is_in_interval) {
        count = transform_block(columns, coding);
        dc = *own_symbol(columns, 0) >> 4;
    }
    dcs[order] = (i16)dc;
    group_barrier();

    count = block.slot ? count : 0;
    if (count && !is_beyond)
        *own_symbol(columns, 0) = jpeg_symbol(dc - dc_before(dcs, order, block.place, is_color), 0);
    u32 length = 0;
    for (i32 i = 0; i < count; i++)
        length += code_of(columns, coding, i).length;
    struct prefix bits = group_scan(scratch, order, length);

    GLOBAL u32 *words = (GLOBAL u32 *)dst_pixels + (u64)chunk_index(args) * JPEG_CHUNK_WORDS;
    for (u32 i = (u32)group_thread(); i < bits.total / 32 + 2; i += GPU_GROUP_SIZE)
        words[i] = 0;
    if (group_thread() == 0)
        ((GLOBAL struct jpeg_chunk *)src1)[chunk_index(args)].bits = bits.total;
    group_barrier_for_global();
    write_codes(columns, coding, count, words, bits.before);
}
