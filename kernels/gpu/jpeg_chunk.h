/* What the launches of JPEG encoding share: a thread's block, and its symbols. */
#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/jpeg_encode.h"

/* A warp has the blocks of one place in their MCUs. */
struct chunk_block {
    i32 slot, place; /* Its MCU within the chunk, and its place in that. */
    i32 order;       /* Among the chunk's blocks in the file. Threads without a block come last. */
    i32 x, y;        /* Of the MCU. */
    bool is_chroma, is_in_interval;
};

K_FN bool thread_has_block(void)
{
    return group_thread() < JPEG_CHUNK_BLOCKS;
}

K_FN struct chunk_block chunk_block_of(struct jpeg_encode_args args)
{
    struct jpeg_grid grid = args.grid;
    i32 thread = group_thread(), slots = jpeg_chunk_mcus(grid) + 1;
    i32 slot = thread % slots, place = thread / slots;
    i32 in_interval = group_x() * jpeg_chunk_mcus(grid) + slot - 1;
    i32 mcu = group_y() * args.interval + in_interval;
    struct chunk_block block = {
        slot,
        place,
        thread_has_block() ? slot * grid.mcu_blocks + place : thread,
        mcu % grid.mcus_across * 8 * grid.across,
        mcu / grid.mcus_across * 8 * grid.down,
        jpeg_component_at(grid, place) > 0,
        in_interval >= 0 && in_interval < args.interval && mcu < grid.mcu_count,
    };
    return block;
}

K_FN u32 chunk_index(struct jpeg_encode_args args)
{
    return (u32)(group_y() * args.chunks_per_interval + group_x());
}

/* The count of the thread's symbols. They follow it, each JPEG_CHUNK_BLOCKS after the last. */
K_FN GLOBAL i16 *stored_symbols(GLOBAL u8 *all, struct jpeg_encode_args args)
{
    return (GLOBAL i16 *)all + (u64)chunk_index(args) * JPEG_CHUNK_SYMBOLS + group_thread();
}

/* A value, and the zeros before it. With no value, none end the block and 15 stand for sixteen. */
K_FN i16 jpeg_symbol(i32 value, i32 zeros)
{
    return (i16)(16 * value + zeros);
}

/* What a Huffman code stands for: the zeros, and the value's size. */
K_FN u32 run_and_size(i32 symbol)
{
    return (u32)symbol % 16 * 16 + jpeg_value_size(symbol >> 4);
}
