/*
 * Reads a JPEG's coded data in parallel. A walk that starts at any bit soon falls into step with
 * the true codes, so each piece of the data is walked on its own, from a guess. It is then walked
 * again for as long as it began otherwise than the one before it ended: for a few rounds on the
 * device, and after that on the host. The host adds up what the walks passed. That tells every
 * piece which block it starts in, and from there every block can be found.
 */
#pragma once

#include "kernels/maths/jpeg.h"

#define HUFFMAN_MAX_SCANS 32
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
#define HUFFMAN_END_OF_BLOCK 64 /* As an advance. */
#define HUFFMAN_INVALID 127     /* Likewise. It overruns any block. */

/*
 * A walk needs no AC values, so it may use skip tables, whose entries pass all the codes that lie
 * within their HUFFMAN_SHORT_BITS, but no more than this many coefficients.
 */
#define HUFFMAN_MOST_SKIPPED 16

#define HUFFMAN_STRETCH_ENTRIES 4 /* Of an AC table. A photo has some 14 codes to a block. */

/*
 * The rounds after the first. A group also walks this many pieces before its own. In photos, 1 walk
 * in 100 is still out of step after 8192 bits, and 1 in 1000 after 16384.
 */
#define HUFFMAN_ROUNDS 4
#define HUFFMAN_GROUP_PIECES (GPU_GROUP_SIZE - HUFFMAN_ROUNDS)

/* A group of threads counts, and later removes, the stuffing in so many bytes of the file. */
#define HUFFMAN_RUN_BYTES 4096
#define HUFFMAN_MARKER_COUNT HUFFMAN_RUN_BYTES /* What a marker adds: more than stuffing can. */
#define HUFFMAN_READ_AHEAD 16                  /* Bytes. */

/* Bit positions in the data. */
struct huffman_piece {
    u32 begin, end;
    u32 blocks_due; /* For the last piece before a marker: the blocks since the marker before. */
};

/* Offsets are in bytes from its start. The tables follow it, then lists, then any skip tables. */
struct huffman_scan {
    struct jpeg_grid grid;
    u16 coefficients[3][64]; /* In coded order: the place in a block, and above it the quantizer. */
    u32 period;              /* After this many blocks their tables repeat. */
    u32 block_tables;        /* Four bits for each: its DC table, and above it its AC table. */
    u32 skip_distance;       /* In entries, from an AC table to its skip table; 0 without those. */
    u32 piece_count, pieces_offset;
    u32 runs_offset; /* A u32 for each run: where its bytes begin in the data. */
    u32 data_offset; /* Only the device has these: the coded bytes without their stuffing. */
    u32 stuffed_size;
    u32 file_tail; /* The coded bytes begin this far before the file's end. */
    i32 interval;  /* The MCUs between two markers. */
    i32 eighths;   /* The scale that it is decoded at. */
};

struct huffman_state {
    u32 position, block, coefficient; /* The block is counted within the period. */
};

#define HUFFMAN_NO_STATE 0xffff /* No state is packed into this. */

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
    u32 tail_offset, tail_size, first_run; /* Of its file's tail. */
    u32 scan_offset, first_piece, first_block;
};

struct huffman_args {
    struct huffman_place places[HUFFMAN_MAX_SCANS];
};

struct huffman_reader {
    GLOBAL const struct huffman_scan *scan;
    GLOBAL const u32 *words;
    u32 high, low, ahead; /* The word of `position`, the next, and the one after as it is stored. */
    struct huffman_state state;
};

struct huffman_code {
    u32 entry;
    u32 bits; /* The 32 that begin with it. */
};

/* A few codes of one block. */
struct huffman_stretch {
    bool begins_block, ends_block, is_invalid;
    struct huffman_block block; /* If it begins one. `dc` is the change from the one before. */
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
    struct huffman_reader reader = {scan,  words, reverse_bytes(at[0]), reverse_bytes(at[1]),
                                    at[2], state};
    return reader;
}

/* The index of the first entry of the DC or the AC table, for the block that the reader is in. */
K_FN u32 huffman_table(const struct huffman_reader *reader, bool is_ac)
{
    u32 tables = reader->scan->block_tables >> (4 * reader->state.block);
    return (tables >> (is_ac ? 2 : 0) & 3) * HUFFMAN_SHORT_ENTRIES;
}

/* Passes a code, its value and their coefficients. */
K_FN struct huffman_code huffman_take(struct huffman_reader *reader, u32 table)
{
    GLOBAL const u16 *entries = (GLOBAL const u16 *)(reader->scan + 1);
    u32 position = reader->state.position;
    u32 bits = (u32)(((u64)reader->high << 32 | reader->low) << (position % 32) >> 32);
    u32 entry = entries[table + (bits >> (32 - HUFFMAN_SHORT_BITS))];
    if (!(entry & HUFFMAN_BITS_MASK))
        entry = entries[entry * (HUFFMAN_LIST_ENTRIES >> HUFFMAN_SIZE_SHIFT) +
                        (bits >> 16) % HUFFMAN_LIST_ENTRIES];
    reader->state.position += entry & HUFFMAN_BITS_MASK;
    reader->state.coefficient += entry >> HUFFMAN_ADVANCE_SHIFT;
    if ((reader->state.position ^ position) & 32) {
        reader->high = reader->low;
        reader->low = reverse_bytes(reader->ahead);
        reader->ahead = reader->words[position / 32 + 3];
    }
    struct huffman_code code = {entry, bits};
    return code;
}

/* The bits of its value, which is 0 only if there are none. */
K_FN u32 huffman_size(struct huffman_code code)
{
    return code.entry >> HUFFMAN_SIZE_SHIFT & 15;
}

/* Values that begin with a zero are the negative ones. */
K_FN i32 huffman_value(struct huffman_code code)
{
    i32 ones = (1 << huffman_size(code)) - 1;
    i32 value = (i32)(code.bits >> (32 - (code.entry & HUFFMAN_BITS_MASK))) & ones;
    return 2 * value > ones ? value : value - ones;
}

/*
 * Takes at least one code, and none that starts at `end` or later. Threads that run together thus
 * do the work of a block's ends once for several codes, yet seldom wait for each other's blocks.
 * What the caller does not use of the result costs nothing.
 */
K_FN struct huffman_stretch huffman_read(struct huffman_reader *reader, u32 end)
{
    struct huffman_state *state = &reader->state;
    struct huffman_stretch stretch = {state->coefficient == 0, false, false, {0, 0}};
    struct huffman_code code = {0, 0};
    if (stretch.begins_block) {
        code = huffman_take(reader, huffman_table(reader, false));
        stretch.block.position = state->position;
        stretch.block.dc = huffman_value(code);
    }
    u32 table = huffman_table(reader, true);
    bool is_near_end = state->position + 32 * HUFFMAN_STRETCH_ENTRIES > end;
    u32 skip_table = table + (is_near_end ? 0 : reader->scan->skip_distance);
    UNROLL
    for (i32 i = 0; i < HUFFMAN_STRETCH_ENTRIES; i++) {
        if (state->coefficient >= 64 || state->position >= end)
            break;
        bool may_skip = state->coefficient < 64 - HUFFMAN_MOST_SKIPPED;
        code = huffman_take(reader, may_skip ? skip_table : table);
    }
    stretch.ends_block = state->coefficient >= 64;
    if (stretch.ends_block) {
        /* A run of zeros without a value cannot be a block's last. */
        stretch.is_invalid = code.entry >> HUFFMAN_ADVANCE_SHIFT != HUFFMAN_END_OF_BLOCK &&
                             (state->coefficient > 64 || !huffman_size(code));
        state->coefficient = 0;
        state->block = state->block + 1 == reader->scan->period ? 0 : state->block + 1;
    }
    return stretch;
}

/* Takes the codes that start in the piece; `entered` is the packed state at the first of them. */
K_FN struct huffman_walk huffman_walk_piece(GLOBAL const struct huffman_scan *scan,
                                            struct huffman_piece piece, u32 entered)
{
    struct huffman_reader reader = huffman_open(scan, huffman_unpack(entered, piece.begin));
    i32 changes[JPEG_MCU_BLOCKS] = {0}, place = 0, mcu_blocks = scan->grid.mcu_blocks;
    u32 blocks = 0, invalid = 0;
    while (reader.state.position < piece.end) {
        struct huffman_stretch stretch = huffman_read(&reader, piece.end);
        invalid |= stretch.is_invalid;
        UNROLL
        for (i32 i = 0; i < JPEG_MCU_BLOCKS; i++)
            changes[i] += i == place ? stretch.block.dc : 0;
        if (stretch.ends_block) {
            blocks++;
            place = place + 1 == mcu_blocks ? 0 : place + 1;
        }
    }
    struct huffman_walk walk = {
        (u16)entered, huffman_pack(reader.state, piece.end), (u16)blocks, (u16)invalid, {0}};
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
        struct huffman_stretch stretch = huffman_read(&reader, piece.end);
        if (stretch.begins_block) {
            i32 change = stretch.block.dc;
            UNROLL
            for (i32 c = 0; c < 3; c++)
                if (c == jpeg_component_at(grid, place))
                    stretch.block.dc = dc[c] += change;
            *blocks = stretch.block;
        }
        if (stretch.ends_block) {
            blocks++;
            place = place + 1 == grid.mcu_blocks ? 0 : place + 1;
        }
    }
}
