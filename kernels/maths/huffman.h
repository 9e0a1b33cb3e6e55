/*
 * Reads a JPEG's coded data in parallel. A walk that starts at any bit soon falls into step with
 * the true codes, so each piece of the data is walked on its own, from some way before it. The host
 * checks that each walk began as the one before it ended, and adds up what they passed. That tells
 * every piece which block it starts in, and from there every block can be found.
 */
#pragma once

#include "kernels/maths/jpeg.h"

#define HUFFMAN_MAX_SCANS 16
#define HUFFMAN_TABLES 4 /* Two for DC, then two for AC. */

/*
 * A table has an entry for each HUFFMAN_SHORT_BITS that a code may begin with. Where that leaves
 * the code open, the entry has no bits, and numbers a list with an entry for the rest of 16 bits.
 */
#define HUFFMAN_SHORT_BITS 10
#define HUFFMAN_SHORT_ENTRIES (1 << HUFFMAN_SHORT_BITS)
#define HUFFMAN_LIST_ENTRIES (1 << (16 - HUFFMAN_SHORT_BITS))

/* An entry: the bits of code and value together, of the value, and the coefficients passed. */
#define HUFFMAN_BITS_MASK 31
#define HUFFMAN_SIZE_SHIFT 5
#define HUFFMAN_ADVANCE_SHIFT 9
#define HUFFMAN_END_OF_BLOCK 64 /* As an advance. That of an invalid code is 0. */

/* A group of threads removes the stuffing from so many bytes of the file. */
#define HUFFMAN_RUN_BYTES 4096
#define HUFFMAN_READ_AHEAD 16 /* Bytes. */

/* Bit positions in the data. */
struct huffman_piece {
    u32 run_up, begin, end;
    u32 blocks_due; /* For the last piece before a marker: the blocks since the marker before. */
};

/* Offsets are in bytes from its start. The tables' entries follow it, and then their lists. */
struct huffman_scan {
    struct jpeg_grid grid;
    u16 coefficients[3][64]; /* In coded order: the place in a block, and above it the quantizer. */
    u32 period;              /* After this many blocks their tables repeat. */
    u32 block_tables;        /* Four bits for each: its DC table, and above it its AC table. */
    u32 piece_count, pieces_offset;
    u32 runs_offset; /* A u32 for each run: where its bytes begin in the data. */
    /* Only the device has these two: the coded bytes without their stuffing, and with it. */
    u32 data_offset, stuffed_offset;
    u32 stuffed_size;
    u32 file_tail; /* The coded bytes begin this far before the file's end. */
};

struct huffman_state {
    u32 position, block, coefficient; /* The block is counted within the period. */
};

struct huffman_walk {
    u16 entered, left; /* The states at the piece's ends, packed. */
    u16 blocks;        /* That ended in it. */
    u16 invalid;
    /* A walk may not know its place in the MCU, so it counts that from the block it entered. */
    u16 dc_changes[JPEG_MCU_BLOCKS];
};

/* What the walks before a piece add up to. */
struct huffman_start {
    u32 block;
    u16 state;
    u16 dc[3];
};

struct huffman_block {
    u32 position; /* Of its first AC code. */
    i32 dc;
};

/* Where each scan of a batch has its part of the kernels' buffers. */
struct huffman_place {
    u32 scan_offset, first_piece, first_block;
};

struct huffman_args {
    struct huffman_place places[HUFFMAN_MAX_SCANS];
};

struct huffman_reader {
    GLOBAL const u16 *entries;
    GLOBAL const u32 *words;
    u32 high, low, ahead; /* The word of `position`, the next, and the one after as it is stored. */
    u32 period, block_tables;
    struct huffman_state state;
};

struct huffman_symbol {
    u32 coefficient; /* The last one that it covers. */
    i32 value;
    bool is_dc, ends_block, is_invalid;
};

K_FN bool huffman_is_stuffing(u32 before, u32 byte)
{
    return before == 0xff && byte == 0;
}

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

K_FN GLOBAL const struct huffman_piece *huffman_pieces(GLOBAL const struct huffman_scan *scan)
{
    return (GLOBAL const struct huffman_piece *)((GLOBAL const u8 *)scan + scan->pieces_offset);
}

K_FN struct huffman_reader huffman_open(GLOBAL const struct huffman_scan *scan,
                                        struct huffman_state state)
{
    GLOBAL const u32 *words = (GLOBAL const u32 *)((GLOBAL const u8 *)scan + scan->data_offset);
    GLOBAL const u32 *at = words + state.position / 32;
    struct huffman_reader reader = {
        (GLOBAL const u16 *)(scan + 1),
        words,
        reverse_bytes(at[0]),
        reverse_bytes(at[1]),
        at[2],
        scan->period,
        scan->block_tables,
        state,
    };
    return reader;
}

K_FN u32 huffman_look_up(const struct huffman_reader *reader, u32 bits)
{
    u32 tables = reader->block_tables >> (4 * reader->state.block);
    u32 table = (reader->state.coefficient ? tables >> 2 : tables) & 3;
    u32 entry =
        reader->entries[table * HUFFMAN_SHORT_ENTRIES + (bits >> (32 - HUFFMAN_SHORT_BITS))];
    if (entry & HUFFMAN_BITS_MASK)
        return entry;
    return reader->entries[(entry >> HUFFMAN_SIZE_SHIFT) * HUFFMAN_LIST_ENTRIES +
                           (bits >> 16) % HUFFMAN_LIST_ENTRIES];
}

/* Takes a code and its value. What the caller does not use of the result costs nothing. */
K_FN struct huffman_symbol huffman_read(struct huffman_reader *reader)
{
    struct huffman_state *state = &reader->state;
    u32 bits = (u32)(((u64)reader->high << 32 | reader->low) << (state->position % 32) >> 32);
    u32 entry = huffman_look_up(reader, bits);
    u32 length = entry & HUFFMAN_BITS_MASK, size = entry >> HUFFMAN_SIZE_SHIFT & 15;
    u32 advance = entry >> HUFFMAN_ADVANCE_SHIFT, next = state->coefficient + advance;

    /* Values that begin with a zero are the negative ones. */
    i32 ones = (1 << size) - 1, value = (i32)(bits >> (32 - length)) & ones;
    /* A run of zeros without a value cannot be a block's last. */
    bool overruns = advance != HUFFMAN_END_OF_BLOCK && next > (size ? 64 : 63);
    struct huffman_symbol symbol = {next - 1, 2 * value > ones ? value : value - ones,
                                    state->coefficient == 0, next >= 64, !advance || overruns};

    if (state->position % 32 + length >= 32) {
        reader->high = reader->low;
        reader->low = reverse_bytes(reader->ahead);
        reader->ahead = reader->words[state->position / 32 + 3];
    }
    state->position += length;
    state->coefficient = symbol.ends_block ? 0 : next;
    if (symbol.ends_block)
        state->block = state->block + 1 == reader->period ? 0 : state->block + 1;
    return symbol;
}

/* The likely state at the piece's first code. */
K_FN struct huffman_state huffman_run_up(GLOBAL const struct huffman_scan *scan,
                                         struct huffman_piece piece)
{
    struct huffman_state guess = {piece.run_up, 0, 0};
    struct huffman_reader reader = huffman_open(scan, guess);
    while (reader.state.position < piece.begin)
        huffman_read(&reader);
    return reader.state;
}

/* Takes the codes that start in the piece; `state` is the one at the first of them. */
K_FN struct huffman_walk huffman_walk_piece(GLOBAL const struct huffman_scan *scan,
                                            struct huffman_piece piece, struct huffman_state state)
{
    struct huffman_reader reader = huffman_open(scan, state);
    i32 changes[JPEG_MCU_BLOCKS] = {0}, place = 0, mcu_blocks = scan->grid.mcu_blocks;
    u32 blocks = 0;
    bool invalid = false;
    while (reader.state.position < piece.end) {
        struct huffman_symbol symbol = huffman_read(&reader);
        invalid |= symbol.is_invalid;
        UNROLL
        for (i32 i = 0; i < JPEG_MCU_BLOCKS; i++)
            changes[i] += symbol.is_dc && i == place ? symbol.value : 0;
        if (symbol.ends_block) {
            blocks++;
            place = place + 1 == mcu_blocks ? 0 : place + 1;
        }
    }
    struct huffman_walk walk = {huffman_pack(state, piece.begin),
                                huffman_pack(reader.state, piece.end),
                                (u16)blocks,
                                invalid,
                                {0}};
    UNROLL
    for (i32 i = 0; i < JPEG_MCU_BLOCKS; i++)
        walk.dc_changes[i] = (u16)changes[i];
    return walk;
}

/* Notes the blocks that begin in a piece of a sound scan. */
K_FN void huffman_find_blocks(GLOBAL const struct huffman_scan *scan, struct huffman_piece piece,
                              struct huffman_start start, GLOBAL struct huffman_block *blocks)
{
    struct huffman_reader reader = huffman_open(scan, huffman_unpack(start.state, piece.begin));
    struct jpeg_grid grid = scan->grid;
    i32 dc[3] = {start.dc[0], start.dc[1], start.dc[2]};
    i32 place = (i32)(start.block % (u32)grid.mcu_blocks);
    for (blocks += start.block; reader.state.position < piece.end;) {
        struct huffman_symbol symbol = huffman_read(&reader);
        if (symbol.is_dc) {
            struct huffman_block block = {reader.state.position, 0};
            UNROLL
            for (i32 c = 0; c < 3; c++)
                if (c == jpeg_component_at(grid, place))
                    block.dc = dc[c] += symbol.value;
            *blocks = block;
        }
        if (symbol.ends_block) {
            blocks++;
            place = place + 1 == grid.mcu_blocks ? 0 : place + 1;
        }
    }
}
