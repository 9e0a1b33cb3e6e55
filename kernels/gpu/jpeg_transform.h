/* JPEG encoding, first launch: each group turns a chunk's pixels into symbols, and counts them. */
#pragma once

#include "kernels/gpu/jpeg_chunk.h"

#define JPEG_420_MCUS (JPEG_CHUNK_BLOCKS / JPEG_MCU_BLOCKS)
#define JPEG_444_MCUS (JPEG_CHUNK_BLOCKS / 3)
#define JPEG_NO_DC 0x7fff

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

/* Two rows of an MCU to each thread. */
K_FN void sample_444(struct view src, struct chunk_block block, SHARED u32 *columns)
{
    for (i32 row = 2 * block.place; row < 2 * block.place + 2; row++) {
        u32 words[6], planes[3][2] = {{0}};
        load_pixels(src, block.x, min_int(block.y + row, src.at.shape.height - 1), 8, 3, words);
        UNROLL
        for (i32 i = 0; i < 8; i++) {
            struct jpeg_color color = jpeg_color_at(words, i);
            planes[0][i / 4] |= (u32)color.luma << (i % 4 * 8);
            planes[1][i / 4] |= (u32)color.cb << (i % 4 * 8);
            planes[2][i / 4] |= (u32)color.cr << (i % 4 * 8);
        }
        UNROLL
        for (i32 i = 0; i < 6; i++)
            *column_word(columns, i / 2 * JPEG_444_MCUS + block.slot, 2 * row + i % 2) =
                planes[i / 2][i % 2];
    }
}

/* Sixteen pixels: their luma goes into four words, and their chroma is added up in pairs. */
K_FN void convert_row(struct view src, i32 x, i32 y, u32 *luma, i32 *cb, i32 *cr)
{
    u32 words[12];
    load_pixels(src, x, y, 16, 3, words);
    UNROLL
    for (i32 i = 0; i < 16; i++) {
        struct jpeg_color color = jpeg_color_at(words, i);
        luma[i / 4] |= (u32)color.luma << (i % 4 * 8);
        cb[i / 2] += color.cb;
        cr[i / 2] += color.cr;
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
K_FN void sample_420(struct view src, struct chunk_block block, SHARED u32 *columns)
{
    i32 pair = block.place, y = block.y + 2 * pair, last = src.at.shape.height - 1;
    i32 top = min_int(y, last & ~1), cb[8] = {0}, cr[8] = {0};
    u32 upper[4] = {0}, lower[4] = {0};
    convert_row(src, block.x, top, upper, cb, cr);
    convert_row(src, block.x, min_int(top + 1, last), lower, cb, cr);
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        i32 luma = (pair / 4 * 2 + i / 2) * JPEG_420_MCUS + block.slot, at = pair % 4 * 4 + i % 2;
        *column_word(columns, luma, at) = y > last ? lower[i] : upper[i];
        *column_word(columns, luma, at + 2) = lower[i];
        *column_word(columns, (4 + i / 2) * JPEG_420_MCUS + block.slot, 2 * pair + i % 2) =
            downsample_four((i / 2 ? cr : cb) + i % 2 * 4);
    }
}

/* Replaces the thread's samples with symbols, the first being its DC value. Returns their count. */
K_FN i32 transform_block(SHARED u32 *columns, GLOBAL const struct jpeg_quantizers *quantizers)
{
    i32 values[64];
    UNROLL
    for (i32 i = 0; i < 64; i++)
        values[i] = (i32)byte_of(*column_word(columns, group_thread(), i / 4), i % 4) - 128;
    jpeg_samples_to_block(values);
    i32 written = 0, count = 0, zeros = 0, value = 0;
    UNROLL
    for (i32 i = 0; i < 64; i++) {
        i32 at = jpeg_zigzag(i);
        value = jpeg_quantize(values[at], quantizers->steps[at], quantizers->dead_zones[at]);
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

/* The DC value before the block's. `dcs` are in the file's order. */
K_FN i32 dc_before(SHARED const i16 *dcs, struct chunk_block block, struct jpeg_grid grid)
{
    i32 order = block.order;
    if (grid.across == 1 || block.is_chroma)
        return dcs[order - grid.mcu_blocks];
    do
        order -= order % JPEG_MCU_BLOCKS ? 1 : 3;
    while (dcs[order] == JPEG_NO_DC);
    return dcs[order];
}

/* The picture is in src0, and src2 has the struct jpeg_coding. dst gets the symbols. */
K_ENTRY void k_jpeg_transform(TASK_PARAMETERS, struct jpeg_encode_args args)
{
    SHARED_ARRAY u32 columns[32 * JPEG_CHUNK_BLOCKS], weights[JPEG_CODE_TABLES][256];
    SHARED_ARRAY i16 dcs[GPU_GROUP_SIZE];
    GLOBAL struct jpeg_coding *coding = (GLOBAL struct jpeg_coding *)src2;
    struct view src = TASK.src[0];
    struct chunk_block block = chunk_block_of(args);
    bool has_block = thread_has_block() && block.is_in_interval;
    if (block.is_in_interval && args.grid.across == 2)
        sample_420(src, block, columns);
    else if (block.is_in_interval && has_color(src.at.shape.channels))
        sample_444(src, block, columns);
    else if (has_block)
        sample_grey(src, block, columns);
    for (i32 table = 0; table < JPEG_CODE_TABLES; table++)
        weights[table][group_thread()] = 0;
    group_barrier();

    /* Luma that lies wholly beyond the edge is coded as flat, and as no change. */
    bool is_beyond = !block.is_chroma && !shape_holds(src.at.shape, block.x + block.place % 2 * 8,
                                                      block.y + block.place / 2 * 8);
    i32 count = 0, dc = 0;
    if (has_block && is_beyond) {
        *own_symbol(columns, count++) = jpeg_symbol(0, 0);
        *own_symbol(columns, count++) = jpeg_symbol(0, 0);
        dc = JPEG_NO_DC;
    } else if (has_block) {
        count = transform_block(columns, &coding->quantizers[block.is_chroma ? 1 : 0]);
        dc = *own_symbol(columns, 0) >> 4;
    }
    dcs[block.order] = (i16)dc;
    group_barrier();

    count = block.slot ? count : 0;
    if (count && !is_beyond)
        *own_symbol(columns, 0) = jpeg_symbol(dc - dc_before(dcs, block, args.grid), 0);
    GLOBAL i16 *stored = stored_symbols(dst_pixels, args);
    if (thread_has_block())
        *stored = (i16)count;
    for (i32 i = 0; i < count; i++) {
        i16 symbol = *own_symbol(columns, i);
        stored += JPEG_CHUNK_BLOCKS;
        *stored = symbol;
        atomic_take_next(
            &weights[jpeg_code_table_of(block.is_chroma, i > 0)][run_and_size(symbol)]);
    }
    group_barrier();

    for (i32 table = 0; table < JPEG_CODE_TABLES; table++)
        if (weights[table][group_thread()])
            atomic_add_to(&coding->symbols[table][group_thread()], weights[table][group_thread()]);
}
