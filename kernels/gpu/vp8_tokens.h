/* VP8 encoding, last three launches: count tokens and modes, turn them into bools, and code those.
 */
#pragma once

#include "kernels/gpu/mailbox.h"
#include "kernels/gpu/scan.h"
#include "kernels/maths/vp8_launch.h"
#include "kernels/maths/vp8_modes.h"

/* What a thread turns into bools: a macroblock's modes, a block's tokens, or nothing. */
struct vp8_item {
    GLOBAL const struct vp8_macroblock *macroblock;
    i32 column, row;
    bool has_modes, has_tokens;
    struct vp8_block block;
};

K_FN struct vp8_item vp8_thread_item(struct vp8_args args, GLOBAL const u8 *macroblocks,
                                     GLOBAL const u8 *levels)
{
    bool is_token = group_x() >= args.mode_groups;
    i32 order = (group_x() - (is_token ? args.mode_groups : 0)) * GPU_GROUP_SIZE + group_thread();
    i32 index = is_token ? order / VP8_BLOCKS : order, turn = order % VP8_BLOCKS;
    struct vp8_item item = {0};
    if (index >= vp8_macroblock_count(args.grid))
        return item;
    item.macroblock = (GLOBAL const struct vp8_macroblock *)macroblocks + index;
    item.column = index % args.grid.columns;
    item.row = index / args.grid.columns;
    item.has_modes = !is_token;
    item.has_tokens = is_token && turn >= item.macroblock->is_split &&
                      !vp8_is_skipped(item.macroblock, args.may_skip);
    if (item.has_tokens)
        item.block = vp8_block_of(args.grid, item.macroblock,
                                  (GLOBAL const i16 *)levels + (i64)index * VP8_LEVELS, item.column,
                                  item.row, vp8_block_of_turn(turn));
    return item;
}

/* Returns the number of its bools. */
K_FN u32 vp8_put_item(GLOBAL u16 *to, bool only_measures, GLOBAL const struct vp8_table *table,
                      struct vp8_grid grid, struct vp8_item item)
{
    struct vp8_bools bools = {to, 0, only_measures};
    if (item.has_modes)
        vp8_put_macroblock(&bools, &table->probabilities, grid, item.macroblock, item.column,
                           item.row);
    if (item.has_tokens)
        vp8_put_block(&bools, &table->probabilities, item.block);
    return (u32)bools.count;
}

/* dst: the counts, then each group's number of bools. src0: the macroblocks. src1: the levels. */
K_ENTRY void k_vp8_count(TASK_PARAMETERS, struct vp8_args args)
{
    SHARED_ARRAY u32 counts[VP8_COUNTS + 1];
    GLOBAL u32 *totals = (GLOBAL u32 *)dst_pixels;
    for (i32 i = group_thread(); i <= VP8_COUNTS; i += GPU_GROUP_SIZE)
        counts[i] = 0;
    group_barrier();
    struct vp8_item item = vp8_thread_item(args, src0, src1);
    if (item.has_modes) {
        atomic_take_next(&counts[VP8_SEGMENT_COUNTS + item.macroblock->segment]);
        atomic_add_to(&counts[VP8_SKIP_COUNT], (u32)vp8_is_skipped(item.macroblock, args.may_skip));
    }
    i32 size = item.block.neighbours, limit = item.has_tokens ? vp8_token_limit(item.block) : 0;
    for (i32 place = item.block.first; place < limit; place++)
        atomic_take_next(&counts[vp8_count_index(item.block, place, &size)]);
    atomic_add_to(&counts[VP8_COUNTS],
                  vp8_put_item(0, true, (GLOBAL const struct vp8_table *)tables, args.grid, item));
    group_barrier();
    for (i32 i = group_thread(); i < VP8_COUNTS; i += GPU_GROUP_SIZE)
        if (counts[i])
            atomic_add_to(&totals[i], counts[i]);
    if (group_thread() == 0)
        totals[VP8_COUNTS + group_x()] = counts[VP8_COUNTS];
}

/* dst: the bools. src0 and src1 as above. It clears src2, the next launch's mail and cells. */
K_ENTRY void k_vp8_bools(TASK_PARAMETERS, struct vp8_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    GLOBAL const struct vp8_table *table = (GLOBAL const struct vp8_table *)tables;
    u32 words = vp8_cells_start(args, VP8_PARTITIONS), threads = (u32)args.groups * GPU_GROUP_SIZE;
    for (u32 i = (u32)(group_x() * GPU_GROUP_SIZE + group_thread()); i < words; i += threads)
        ((GLOBAL u32 *)src2)[i] = 0;
    struct vp8_item item = vp8_thread_item(args, src0, src1);
    u32 before =
        group_scan(scratch, group_thread(), vp8_put_item(0, true, table, args.grid, item)).before;
    u32 start = ((GLOBAL const u32 *)(table + 1))[group_x()];
    vp8_put_item((GLOBAL u16 *)dst_pixels + start + before, false, table, args.grid, item);
}

/*
 * Between two bools the coder is only its range, one of 128, and its position. So each half of a
 * group runs its half of a chunk from every range, and notes where that leads after each piece.
 */
#define VP8_HALF_PIECES (VP8_CHUNK_PIECES / 2)
#define VP8_LEAST_RANGE 128

K_FN struct vp8_coder vp8_jump(SHARED const u32 *outcomes, i32 piece, struct vp8_coder from)
{
    u32 outcome = outcomes[piece * VP8_RANGES + from.range - VP8_LEAST_RANGE];
    struct vp8_coder to = {outcome & 255, from.position + (outcome >> 8)};
    return to;
}

K_FN i32 vp8_piece_length(u32 end, u32 start)
{
    return clamp_int((i32)end - (i32)start, 0, VP8_PIECE_BOOLS);
}

K_FN void vp8_find_outcomes(SHARED u32 *outcomes, GLOBAL const u16 *bools, u32 end, u32 start)
{
    i32 range = group_thread() % VP8_RANGES, first = group_thread() / VP8_RANGES * VP8_HALF_PIECES;
    struct vp8_coder coder = {(u32)(VP8_LEAST_RANGE + range), 0};
    for (i32 piece = first; piece < first + VP8_HALF_PIECES; piece++) {
        u32 at = start + (u32)piece * VP8_PIECE_BOOLS;
        i32 length = vp8_piece_length(end, at), i = 0;
        for (; i + 8 <= length; i += 8) {
            struct words4 eight = load_words4((GLOBAL const u8 *)(bools + at + i));
            UNROLL
            for (i32 k = 0; k < 8; k++)
                vp8_code(&coder, eight.word[k / 2] >> 16 * (k % 2) & 0xffff);
        }
        for (; i < length; i++)
            vp8_code(&coder, bools[at + i]);
        outcomes[piece * VP8_RANGES + range] = coder.position << 8 | coder.range;
    }
}

/* Waits for the coder as the chunk before leaves it, and sends it on. Gives each half's start. */
K_FN void vp8_relay_coder(SHARED const u32 *outcomes, GLOBAL u32 *own, bool is_first,
                          SHARED struct vp8_coder *starts)
{
    struct vp8_coder coder = {VP8_FULL_RANGE, 0};
    if (!is_first) {
        coder.range = mail_await(own - 2);
        coder.position = mail_await(own - 1);
    }
    starts[0] = coder;
    starts[1] = coder = vp8_jump(outcomes, VP8_HALF_PIECES - 1, coder);
    coder = vp8_jump(outcomes, VP8_CHUNK_PIECES - 1, coder);
    mail_send(own, coder.range);
    mail_send(own + 1, coder.position);
}

/* The pieces before and after it may add to its first and last cells too. */
K_FN void vp8_code_piece(GLOBAL u32 *cells, struct vp8_coder coder, GLOBAL const u16 *bools,
                         i32 length)
{
    u32 sum = 0;
    for (i32 i = 0; i < length; i++) {
        u32 cell = coder.position / VP8_CELL_BITS;
        sum += vp8_code(&coder, bools[i]);
        if (coder.position / VP8_CELL_BITS != cell || i == length - 1) {
            atomic_add_to(cells + cell, sum);
            sum = 0;
        }
    }
}

/* A group to a chunk of bools. dst: the mail and the cells. src0: the bools. */
K_ENTRY void k_vp8_code(TASK_PARAMETERS, struct vp8_args args)
{
    SHARED_ARRAY u32 outcomes[VP8_CHUNK_PIECES * VP8_RANGES];
    SHARED_ARRAY struct vp8_coder starts[2];
    SHARED_ARRAY u32 turn;
    GLOBAL u32 *words = (GLOBAL u32 *)dst_pixels;
    GLOBAL const u16 *bools = (GLOBAL const u16 *)src0;
    u32 chunk = (u32)group_take_turn(words, &turn), start = chunk * VP8_CHUNK_BOOLS;
    bool is_token = chunk >= vp8_first_chunk(args, VP8_TOKEN_PARTITION);
    u32 first = vp8_first_chunk(args, is_token);
    u32 end = first * VP8_CHUNK_BOOLS +
              (is_token ? args.bools[VP8_TOKEN_PARTITION] : args.bools[VP8_MODE_PARTITION]);
    i32 piece = group_thread();
    vp8_find_outcomes(outcomes, bools, end, start);
    group_barrier();
    if (piece == 0)
        vp8_relay_coder(outcomes, words + vp8_coder_mail(chunk), chunk == first, starts);
    group_barrier();
    if (piece < VP8_CHUNK_PIECES) {
        struct vp8_coder coder = starts[piece / VP8_HALF_PIECES];
        u32 at = start + (u32)piece * VP8_PIECE_BOOLS;
        vp8_code_piece(words + vp8_cells_start(args, is_token),
                       piece % VP8_HALF_PIECES ? vp8_jump(outcomes, piece - 1, coder) : coder,
                       bools + at, vp8_piece_length(end, at));
    }
}
