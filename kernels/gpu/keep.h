/* For kernels that change only part of their first input. */
#pragma once

#include "kernels/gpu/thread.h"

/*
 * The group copies a tile, sixteen bytes at a time, unless that is not aligned. It may write past
 * the tile's right edge, which must therefore be aligned too, or be the output's.
 */
K_FN bool keep_tile(struct task task, struct rect tile)
{
    i32 bytes = pixel_bytes(task.dst.at.shape);
    if (((tile.x - task.src[0].at.x) * bytes | (tile.x - task.dst.at.x) * bytes) & 15)
        return false;
    u32 across = (u32)divide_up(tile.width * bytes, 16);
    for (u32 i = (u32)group_thread(); i < across * (u32)tile.height; i += GPU_GROUP_SIZE) {
        i32 y = tile.y + (i32)(i / across), offset = 16 * (i32)(i % across);
        store_words4(view_at(task.dst, tile.x, y) + offset,
                     load_words4(view_at(task.src[0], tile.x, y) + offset));
    }
    return true;
}
