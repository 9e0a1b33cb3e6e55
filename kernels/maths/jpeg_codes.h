/* The Huffman tables that code a picture's symbols in the fewest bits, as T.81's annex K has it. */
#pragma once

#include "kernels/geometry.h"

#define JPEG_CODE_TABLES 4 /* Luma's DC and AC, then chroma's. */
#define JPEG_MOST_SYMBOLS 162
#define JPEG_LONGEST_CODE 16
#define JPEG_CODE_SHIFT 5
/* Weights that add up to less than 2^32 grow at least as Fibonacci's numbers do along a branch. */
#define JPEG_DEEPEST_TREE 50

/* As a DHT segment holds it. */
struct jpeg_code_table {
    u8 counts[JPEG_LONGEST_CODE]; /* Of the codes of each length. */
    u8 symbols[JPEG_MOST_SYMBOLS];
};

struct jpeg_code_tree {
    u32 leaves[JPEG_MOST_SYMBOLS + 1]; /* The symbols' weights, by jpeg_symbol_rank(). */
    u32 nodes[JPEG_MOST_SYMBOLS];      /* A node's weight, then its parent, then its depth. */
    i32 counts[JPEG_DEEPEST_TREE + 1]; /* Of the leaves at each depth. */
};

K_FN i32 jpeg_code_table_of(bool is_chroma, bool is_ac)
{
    return 2 * is_chroma + is_ac;
}

K_FN i32 jpeg_code_table_count(i32 channels)
{
    return has_color(channels) ? JPEG_CODE_TABLES : JPEG_CODE_TABLES / 2;
}

/* How many of the 256 come before it, if the most frequent is first. */
K_FN i32 jpeg_symbol_rank(SHARED const u32 *weights, i32 symbol)
{
    i32 rank = 0;
    u32 own = weights[symbol];
    for (i32 i = 0; i < 256; i++)
        rank += weights[i] + (i < symbol) > own;
    return rank;
}

/* Joins the two lightest again and again. Nodes come into being in the order of their weights. */
K_FN void jpeg_grow_tree(SHARED struct jpeg_code_tree *tree, i32 symbols)
{
    i32 leaf = symbols, oldest = 0;
    for (i32 node = 0; node < symbols; node++) {
        u32 weight = 0;
        for (i32 child = 0; child < 2; child++) {
            if (leaf >= 0 && (oldest == node || tree->leaves[leaf] <= tree->nodes[oldest])) {
                weight += tree->leaves[leaf--];
            } else {
                weight += tree->nodes[oldest];
                tree->nodes[oldest++] = (u32)node;
            }
        }
        tree->nodes[node] = weight;
    }
}

/* From the root down, each node turns one leaf into two. */
K_FN void jpeg_count_depths(SHARED struct jpeg_code_tree *tree, i32 symbols)
{
    for (i32 depth = 0; depth <= JPEG_DEEPEST_TREE; depth++)
        tree->counts[depth] = depth == 0;
    for (i32 node = symbols - 1; node >= 0; node--) {
        u32 depth = node == symbols - 1 ? 0 : tree->nodes[tree->nodes[node]] + 1;
        tree->nodes[node] = depth;
        tree->counts[depth]--;
        tree->counts[depth + 1] += 2;
    }
}

/* Of a pair that is too deep, one takes their parent's place, and one joins a higher leaf. */
K_FN void jpeg_limit_depths(SHARED i32 *counts)
{
    for (i32 depth = JPEG_DEEPEST_TREE; depth > JPEG_LONGEST_CODE; depth--) {
        while (counts[depth]) {
            i32 higher = depth - 2;
            while (!counts[higher])
                higher--;
            counts[depth] -= 2;
            counts[depth - 1]++;
            counts[higher]--;
            counts[higher + 1] += 2;
        }
    }
}

/*
 * From the first `symbols` leaves, of which there is at least one, to the counts. One more leaf,
 * without weight, holds the code of all ones, which is barred.
 */
K_FN void jpeg_choose_lengths(SHARED struct jpeg_code_tree *tree, i32 symbols)
{
    tree->leaves[symbols] = 0;
    jpeg_grow_tree(tree, symbols);
    jpeg_count_depths(tree, symbols);
    jpeg_limit_depths(tree->counts);
    i32 longest = JPEG_LONGEST_CODE;
    while (!tree->counts[longest])
        longest--;
    tree->counts[longest]--;
}

/* For the symbol of that rank: the length, and from JPEG_CODE_SHIFT on the code. */
K_FN u32 jpeg_code_at(SHARED const struct jpeg_code_tree *tree, i32 rank)
{
    u32 length = 1, first = 0;
    for (; rank >= tree->counts[length]; length++) {
        rank -= tree->counts[length];
        first = 2 * (first + (u32)tree->counts[length]);
    }
    return (first + (u32)rank) << JPEG_CODE_SHIFT | length;
}
