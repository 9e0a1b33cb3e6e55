#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/huffman.h"

/* A thread to each piece, and a row of groups to each scan. */
K_ENTRY void k_huffman(TASK_PARAMETERS, struct huffman_args args)
{
    GLOBAL const struct huffman_scan *scan =
        (GLOBAL const struct huffman_scan *)(src0 + args.scan_offsets[group_y()]);
    u32 index = (u32)(group_x() * GPU_GROUP_SIZE + group_thread());
    if (index >= scan->piece_count)
        return;
    struct huffman_piece piece = huffman_pieces(scan)[index];
    struct huffman_state state = {piece.run_up, 0, 0};
    huffman_advance(scan, &state, piece.begin);
    ((GLOBAL struct huffman_walk *)dst_pixels)[args.first_walks[group_y()] + index] =
        huffman_walk_piece(scan, piece, state);
}
