/* What the GPU's launches of the VP8 encoder share with the host that starts them. */
#pragma once

#include "kernels/maths/vp8_canvas.h"
#include "kernels/maths/vp8_tokens.h"

/* A group codes a chunk of bools, and a thread a piece of it. */
#define VP8_PIECE_BOOLS 256
#define VP8_CHUNK_PIECES 32
#define VP8_CHUNK_BOOLS (VP8_PIECE_BOOLS * VP8_CHUNK_PIECES)
#define VP8_CHUNK_CELLS (VP8_CHUNK_BOOLS * VP8_MOST_BOOL_BITS / VP8_CELL_BITS)

enum vp8_partition_index { VP8_MODE_PARTITION, VP8_TOKEN_PARTITION, VP8_PARTITIONS };

/*
 * Two launches have a thread to each macroblock's modes in their first groups, and then one to each
 * block's tokens.
 */
struct vp8_args {
    struct vp8_grid grid;
    i32 mode_groups, groups;
    u32 may_skip;
    u32 bools[VP8_PARTITIONS];
};

/* A word for each of those groups follows it: where its bools start. */
struct vp8_table {
    struct vp8_plan plan;
    struct vp8_probabilities probabilities;
};

/* The count of turns, then every macroblock's bottom border. */
K_FN i32 vp8_search_mail_words(struct vp8_grid grid)
{
    return 1 + VP8_BORDER * vp8_macroblock_count(grid);
}

/*
 * The partitions follow each other in whole chunks, among the bools and among the cells. Each has
 * at least one. VP8_PARTITIONS gives the number of all chunks.
 */
K_FN u32 vp8_first_chunk(struct vp8_args args, i32 partition)
{
    u32 mode_chunks = args.bools[VP8_MODE_PARTITION] / VP8_CHUNK_BOOLS + 1;
    u32 token_chunks = args.bools[VP8_TOKEN_PARTITION] / VP8_CHUNK_BOOLS + 1;
    return (partition > VP8_MODE_PARTITION ? mode_chunks : 0) +
           (partition > VP8_TOKEN_PARTITION ? token_chunks : 0);
}

/* The count of turns, then the range and the position that each chunk ends with. */
K_FN u32 vp8_coder_mail(u32 chunk)
{
    return 1 + 2 * chunk;
}

/* The cells follow that mail. */
K_FN u32 vp8_cells_start(struct vp8_args args, i32 partition)
{
    return vp8_coder_mail(vp8_first_chunk(args, VP8_PARTITIONS)) +
           vp8_first_chunk(args, partition) * VP8_CHUNK_CELLS;
}
