/*
 * JPEG encoding, second and third launch: making the Huffman tables, and turning each chunk's
 * symbols into bits. src2 has the struct jpeg_coding.
 */
#pragma once

#include "kernels/gpu/jpeg_chunk.h"
#include "kernels/gpu/scan.h"

/* A group to each table, and a thread to each symbol. */
K_ENTRY void k_jpeg_tables(TASK_PARAMETERS, struct jpeg_encode_args args)
{
    SHARED_ARRAY u32 weights[256], scratch[SCAN_WORDS];
    SHARED_ARRAY struct jpeg_code_tree tree;
    GLOBAL struct jpeg_coding *coding = (GLOBAL struct jpeg_coding *)src2;
    GLOBAL struct jpeg_code_table *table = &coding->tables[group_x()];
    i32 symbol = group_thread();
    u32 weight = coding->symbols[group_x()][symbol];
    weights[symbol] = weight;
    i32 used = (i32)group_sum(scratch, weight != 0);
    i32 rank = jpeg_symbol_rank(weights, symbol);
    if (weight)
        tree.leaves[rank] = weight;
    group_barrier();
    if (symbol == 0)
        jpeg_choose_lengths(&tree, used);
    group_barrier();
    if (symbol < JPEG_LONGEST_CODE)
        table->counts[symbol] = (u8)tree.counts[symbol + 1];
    if (weight) {
        table->symbols[rank] = (u8)symbol;
        coding->symbols[group_x()][symbol] = jpeg_code_at(&tree, rank);
    }
}

struct code {
    u32 bits, length;
};

struct coded_block {
    GLOBAL const i16 *symbols; /* As stored_symbols() gives them. */
    GLOBAL const struct jpeg_coding *coding;
    bool is_chroma;
    i32 count;
};

K_FN struct code code_of(struct coded_block block, i32 index)
{
    i32 symbol = block.symbols[(i64)(index + 1) * JPEG_CHUNK_BLOCKS], value = symbol >> 4;
    u32 size = jpeg_value_size(value);
    u32 entry =
        block.coding->symbols[jpeg_code_table_of(block.is_chroma, index > 0)][run_and_size(symbol)];
    struct code code = {entry >> JPEG_CODE_SHIFT << size | jpeg_value_bits(value, size),
                        entry % (1 << JPEG_CODE_SHIFT) + size};
    return code;
}

/* Neighbouring blocks share words, which start as zeros. The first bit is a word's highest. */
K_FN void write_codes(struct coded_block block, GLOBAL u32 *words, u32 position)
{
    u64 pending = 0;
    u32 used = position % 32;
    words += position / 32;
    for (i32 i = 0; i < block.count; i++) {
        struct code code = code_of(block, i);
        pending = pending << code.length | code.bits;
        used += code.length;
        if (used >= 32) {
            used -= 32;
            atomic_set_bits(words++, (u32)(pending >> used));
        }
    }
    if (block.count && used)
        atomic_set_bits(words, (u32)pending << (32 - used));
}

/* The symbols are in src0. dst gets the words, and src1 the struct jpeg_chunks. */
K_ENTRY void k_jpeg_code(TASK_PARAMETERS, struct jpeg_encode_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    struct chunk_block own = chunk_block_of(args);
    struct coded_block block = {stored_symbols(src0, args), (GLOBAL const struct jpeg_coding *)src2,
                                own.is_chroma};
    block.count = thread_has_block() ? *block.symbols : 0;
    u32 length = 0;
    for (i32 i = 0; i < block.count; i++)
        length += code_of(block, i).length;
    struct prefix bits = group_scan(scratch, own.order, length);

    GLOBAL u32 *words = (GLOBAL u32 *)dst_pixels + (u64)chunk_index(args) * JPEG_CHUNK_WORDS;
    for (u32 i = (u32)group_thread(); i < bits.total / 32 + 2; i += GPU_GROUP_SIZE)
        words[i] = 0;
    if (group_thread() == 0)
        ((GLOBAL struct jpeg_chunk *)src1)[chunk_index(args)].bits = bits.total;
    group_barrier_for_global();
    write_codes(block, words, bits.before);
}
