/*
 * Counts the blocks in a piece of a JPEG's coded data, without decoding their values. A walk that
 * starts at any bit soon falls into step with the true codes, so each piece is walked on its own,
 * from some way before it. The host then checks that each walk began as the one before it ended.
 */
#pragma once

#include "kernels/geometry.h"

#define HUFFMAN_MAX_SCANS 32
#define HUFFMAN_SHORT_BITS 10

/* What a table has for a code: the bits to skip, the coefficients passed, and these flags. */
#define HUFFMAN_BITS_MASK 31
#define HUFFMAN_ADVANCE_SHIFT 5
#define HUFFMAN_ADVANCE_MASK 31
#define HUFFMAN_ENDS_BLOCK (1 << 10)
#define HUFFMAN_NO_VALUE (1 << 11) /* A run of zeros, which a value must follow. */
#define HUFFMAN_INVALID (1 << 12)

/*
 * Short codes have an entry for each HUFFMAN_SHORT_BITS that they begin. Long codes are
 * numerically greater, and have one for each 16 bits; all beyond them share the last entry.
 */
struct huffman_table {
    u32 offset; /* Like all offsets here, in bytes from the start of the scan's struct. */
    u32 long_first, long_count;
};

/* Bit positions in the data. */
struct huffman_piece {
    u32 run_up, begin, end;
    u32 blocks_due; /* For the last piece before a marker: the blocks since the marker before. */
};

struct huffman_scan {
    struct huffman_table tables[4]; /* Two for DC, then two for AC. */
    u32 period;                     /* After this many blocks their tables repeat. */
    u32 block_tables; /* Four bits for each: its DC table, and above it its AC table. */
    u32 piece_count, pieces_offset;
    u32 data_offset; /* The coded bytes without stuffing or markers, and 16 more that are readable.
                      */
};

struct huffman_state {
    u32 position, block, coefficient;
};

struct huffman_walk {
    u16 entered, left; /* The states at the piece's ends, packed. */
    u16 blocks;
    u16 invalid;
};

/* The kernel reads the scans from src[0], and writes each one's walks to dst. */
struct huffman_args {
    u32 scan_offsets[HUFFMAN_MAX_SCANS], first_walks[HUFFMAN_MAX_SCANS];
};

/* A code and its value have at most 27 bits, so a walk stops that close after a boundary. */
K_FN u16 huffman_pack(struct huffman_state state, u32 boundary)
{
    return (u16)((state.position - boundary) | state.coefficient << 5 | state.block << 11);
}

K_FN struct huffman_state huffman_unpack(u32 packed, u32 boundary)
{
    struct huffman_state state = {boundary + (packed & 31), packed >> 11, packed >> 5 & 63};
    return state;
}

K_FN u32 huffman_word(GLOBAL const u32 *at)
{
    u32 word = *at;
    return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
}

K_FN u32 huffman_look_up(GLOBAL const struct huffman_scan *scan, struct huffman_table table,
                         u32 next_16_bits)
{
    i32 beyond = (i32)next_16_bits - (i32)table.long_first;
    i32 index = beyond < 0 ? (i32)next_16_bits >> (16 - HUFFMAN_SHORT_BITS)
                           : (1 << HUFFMAN_SHORT_BITS) + min_int(beyond, (i32)table.long_count);
    return ((GLOBAL const u16 *)((GLOBAL const u8 *)scan + table.offset))[index];
}

/* Takes the codes that start before `end`, and leaves `entered` and `left` to the caller. */
K_FN struct huffman_walk huffman_advance(GLOBAL const struct huffman_scan *scan,
                                         struct huffman_state *state, u32 end)
{
    struct huffman_walk walk = {0, 0, 0, 0};
    u32 position = state->position, block = state->block, coefficient = state->coefficient;
    u32 period = scan->period, block_tables = scan->block_tables;
    struct huffman_table dc0 = scan->tables[0], dc1 = scan->tables[1];
    struct huffman_table ac0 = scan->tables[2], ac1 = scan->tables[3];
    GLOBAL const u32 *words = (GLOBAL const u32 *)((GLOBAL const u8 *)scan + scan->data_offset);
    u32 high = huffman_word(words + position / 32), low = huffman_word(words + position / 32 + 1);
    while (position < end) {
        u32 tables = block_tables >> (4 * block);
        struct huffman_table table =
            coefficient ? (tables & 4 ? ac1 : ac0) : (tables & 1 ? dc1 : dc0);
        u32 entry =
            huffman_look_up(scan, table, (u32)(((u64)high << 32 | low) << (position % 32) >> 48));
        u32 next = position + (entry & HUFFMAN_BITS_MASK);
        if (next / 32 != position / 32) {
            high = low;
            low = huffman_word(words + next / 32 + 1);
        }
        position = next;
        coefficient += entry >> HUFFMAN_ADVANCE_SHIFT & HUFFMAN_ADVANCE_MASK;
        walk.invalid |=
            (entry & HUFFMAN_INVALID) || coefficient > (entry & HUFFMAN_NO_VALUE ? 63 : 64);
        if ((entry & HUFFMAN_ENDS_BLOCK) || coefficient >= 64) {
            coefficient = 0;
            block = block + 1 == period ? 0 : block + 1;
            walk.blocks++;
        }
    }
    state->position = position;
    state->block = block;
    state->coefficient = coefficient;
    return walk;
}

K_FN GLOBAL const struct huffman_piece *huffman_pieces(GLOBAL const struct huffman_scan *scan)
{
    return (GLOBAL const struct huffman_piece *)((GLOBAL const u8 *)scan + scan->pieces_offset);
}

/* `state` is the one at the piece's first code. */
K_FN struct huffman_walk huffman_walk_piece(GLOBAL const struct huffman_scan *scan,
                                            struct huffman_piece piece, struct huffman_state state)
{
    u16 entered = huffman_pack(state, piece.begin);
    struct huffman_walk walk = huffman_advance(scan, &state, piece.end);
    walk.entered = entered;
    walk.left = huffman_pack(state, piece.end);
    return walk;
}
