/* VP8's entropy coding: levels become tokens, tokens become bools, and bools narrow a range. */
#pragma once

#include "kernels/maths/vp8.h"

/* Tokens 0 to 4 are those levels, and six more are ever wider ranges with extra bits. */
#define VP8_FIRST_RANGE 5
#define VP8_END_OF_BLOCK 11
#define VP8_TOKENS 12
#define VP8_TOKEN_NODES 11

/* A token's context: its block's type, the band of its place, and how large its neighbours are. */
#define VP8_BANDS 8
#define VP8_CONTEXTS (VP8_BLOCK_TYPES * VP8_BANDS * 3)

/* A picture's counts: of each token in each context, of each segment's macroblocks, and of skips.
 */
#define VP8_SEGMENT_COUNTS (VP8_CONTEXTS * VP8_TOKENS)
#define VP8_SKIP_COUNT (VP8_SEGMENT_COUNTS + VP8_SEGMENTS)
#define VP8_COUNTS (VP8_SKIP_COUNT + 1)

#define VP8_MOST_BLOCK_BOOLS (16 * 19)

/* The chances, in 256ths, that a bool is false. */
struct vp8_probabilities {
    u8 nodes[VP8_CONTEXTS][VP8_TOKEN_NODES];
    u8 extra_bits[VP8_END_OF_BLOCK - VP8_FIRST_RANGE][12]; /* From the highest. */
    u8 split_nodes[VP8_MODES][VP8_MODES][VP8_MODES - 1];   /* By the modes above and to the left. */
    u8 segment_nodes[VP8_SEGMENTS - 1], skip_node;
    u8 has_segments, has_skips; /* Whether those two are coded at all. */
    u8 first_segment;           /* Of those in use. */
};

/* A block as the token coder sees it. */
struct vp8_block {
    GLOBAL const i16 *levels;
    i32 type, first, length;
    i32 neighbours; /* How many of the blocks above and to the left have levels. */
};

/* A macroblock without levels has a flag in place of its tokens, if the picture may skip. */
K_FN bool vp8_is_skipped(GLOBAL const struct vp8_macroblock *macroblock, bool may_skip)
{
    return may_skip && vp8_is_empty(macroblock);
}

/* Which block of a macroblock is coded at that turn. */
K_FN i32 vp8_block_of_turn(i32 turn)
{
    return turn ? turn - 1 : VP8_Y2;
}

/* Y2's neighbour is in the nearest macroblock that has one, of the `count` that lie that way. */
K_FN bool vp8_nearest_y2_has_levels(GLOBAL const struct vp8_macroblock *own, i32 stride, i32 count)
{
    for (i32 i = 1; i <= count; i++)
        if (!(own - i * stride)->is_split)
            return (own - i * stride)->lengths[VP8_Y2];
    return false;
}

K_FN i32 vp8_count_neighbours(struct vp8_grid grid, GLOBAL const struct vp8_macroblock *own,
                              i32 column, i32 row, i32 block)
{
    if (block == VP8_Y2)
        return vp8_nearest_y2_has_levels(own, 1, column) +
               vp8_nearest_y2_has_levels(own, grid.columns, row);
    i32 side = block < VP8_LUMA_BLOCKS ? 4 : 2, within = block & (side * side - 1);
    bool left = within & (side - 1) ? own->lengths[block - 1]
                                    : column && (own - 1)->lengths[block + side - 1];
    bool above = within >= side ? own->lengths[block - side]
                                : row && (own - grid.columns)->lengths[block + side * (side - 1)];
    return left + above;
}

/* `own` lies among all the picture's macroblocks, and `levels` are its own. */
K_FN struct vp8_block vp8_block_of(struct vp8_grid grid, GLOBAL const struct vp8_macroblock *own,
                                   GLOBAL const i16 *levels, i32 column, i32 row, i32 block)
{
    i32 luma_type = own->is_split ? VP8_TYPE_SPLIT : VP8_TYPE_AC;
    i32 type = block < VP8_LUMA_BLOCKS ? luma_type : block < VP8_Y2 ? VP8_TYPE_CHROMA : VP8_TYPE_Y2;
    struct vp8_block found = {levels + 16 * block, type, type == VP8_TYPE_AC, own->lengths[block],
                              vp8_count_neighbours(grid, own, column, row, block)};
    return found;
}

/* `size` is the neighbours' count at a block's first place, and then the last level, up to 2. */
K_FN i32 vp8_context(i32 type, i32 place, i32 size)
{
    i32 band = (i32)((u64)0x7666666665463210 >> 4 * place & 15);
    return (type * VP8_BANDS + band) * 3 + size;
}

K_FN i32 vp8_magnitude(i32 level)
{
    return level < 0 ? -level : level;
}

K_FN i32 vp8_token(i32 magnitude)
{
    i32 range = min_int(30 - leading_zeros((u32)max_int(magnitude - 3, 2)), 5);
    return magnitude < VP8_FIRST_RANGE ? magnitude : VP8_FIRST_RANGE + range;
}

/* A block has a token at each place from `first` up to here. One at `length` or past it ends it. */
K_FN i32 vp8_token_limit(struct vp8_block block)
{
    return min_int(max_int(block.length, block.first) + 1, 16);
}

/* Which of VP8_COUNTS the token at a place adds to. `size` carries over to the next place. */
K_FN i32 vp8_count_index(struct vp8_block block, i32 place, i32 *size)
{
    i32 magnitude = vp8_magnitude(block.levels[place]);
    i32 context = vp8_context(block.type, place, *size);
    *size = min_int(magnitude, 2);
    return context * VP8_TOKENS + (place < block.length ? vp8_token(magnitude) : VP8_END_OF_BLOCK);
}

/* A bool to be coded is its probability, with its value in bit 8. */
K_FN u16 vp8_bool(i32 probability, bool value)
{
    return (u16)(probability | value << 8);
}

/* Counts bools, and stores them too unless it only measures. */
struct vp8_bools {
    GLOBAL u16 *items;
    i32 count;
    bool only_measures;
};

K_FN bool vp8_put(struct vp8_bools *bools, i32 probability, bool value)
{
    if (!bools->only_measures)
        bools->items[bools->count] = vp8_bool(probability, value);
    bools->count++;
    return value;
}

/* The part of the token tree for magnitudes from 2 on. */
K_FN void vp8_put_large(struct vp8_bools *bools, GLOBAL const struct vp8_probabilities *all,
                        GLOBAL const u8 *nodes, i32 magnitude)
{
    if (!vp8_put(bools, nodes[3], magnitude >= VP8_FIRST_RANGE)) {
        if (vp8_put(bools, nodes[4], magnitude > 2))
            vp8_put(bools, nodes[5], magnitude == 4);
        return;
    }
    i32 range = vp8_token(magnitude) - VP8_FIRST_RANGE, node = 7;
    if (vp8_put(bools, nodes[6], range >= 2))
        node = 9 + vp8_put(bools, nodes[8], range >= 4);
    vp8_put(bools, nodes[node], range & 1);
    i32 extra = magnitude - 3 - (2 << range), bits = range < 5 ? range + 1 : 11;
    for (i32 i = 0; i < bits; i++)
        vp8_put(bools, all->extra_bits[range][i], extra >> (bits - 1 - i) & 1);
}

K_FN void vp8_put_block(struct vp8_bools *bools, GLOBAL const struct vp8_probabilities *all,
                        struct vp8_block block)
{
    i32 size = block.neighbours, place = block.first;
    for (; place < block.length; place++) {
        GLOBAL const u8 *nodes = all->nodes[vp8_context(block.type, place, size)];
        i32 level = block.levels[place], magnitude = vp8_magnitude(level);
        /* No block ends on a zero, so after one the question is not asked. */
        if (size || place == block.first)
            vp8_put(bools, nodes[0], true);
        size = min_int(magnitude, 2);
        if (!vp8_put(bools, nodes[1], magnitude))
            continue;
        if (vp8_put(bools, nodes[2], magnitude > 1))
            vp8_put_large(bools, all, nodes, magnitude);
        vp8_put(bools, 128, level < 0);
    }
    if (place < 16)
        vp8_put(bools, all->nodes[vp8_context(block.type, place, size)][0], false);
}

/*
 * The boolean coder's output is one long number, to which each true bool adds a few bits. It is
 * kept as cells of 32 bits that begin 16 bits apart, so carries wait until the end, and any part
 * of the bools can be coded once the range and the position at its start are known.
 */
#define VP8_CELL_BITS 16
#define VP8_MOST_BOOL_BITS 7
#define VP8_FULL_RANGE 255
#define VP8_RANGES 128 /* From 128 to 255. */

struct vp8_coder {
    u32 range;
    u32 position; /* In bits. */
};

/* Returns what to add to the cell that the position lay in before the call. */
K_FN u32 vp8_code(struct vp8_coder *coder, u32 coded)
{
    u32 value = coded >> 8, chance = value ? 512 - coded : coded;
    u32 scaled = coder->range * chance + (256 - chance - value), kept = scaled >> 8;
    u32 addend = ((coder->range - kept) & -value) << (24 - coder->position % VP8_CELL_BITS);
    u32 shift = (u32)leading_zeros(scaled) - 16;
    coder->range = kept << shift;
    coder->position += shift;
    return addend;
}

/* For a coder that has the cells to itself. */
K_FN void vp8_code_all(struct vp8_coder *coder, GLOBAL u32 *cells, const struct vp8_bools *bools)
{
    struct vp8_coder own = *coder;
    for (i32 i = 0, count = bools->count; i < count; i++) {
        GLOBAL u32 *cell = cells + own.position / VP8_CELL_BITS;
        *cell += vp8_code(&own, bools->items[i]);
    }
    *coder = own;
}

/* The cells that a partition of that many bits takes. */
K_FN u32 vp8_cell_count(u32 bits)
{
    return bits / VP8_CELL_BITS + 1;
}
