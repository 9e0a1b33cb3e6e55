/* What a device needs to walk a JPEG's coded data: a struct huffman_scan, up to its data. */
#pragma once

#include "compute/base/buffer.h"
#include "compute/executors/gpu/jpeg/layout.h"
#include "kernels/maths/huffman.h"

/* Fails with ERR_DAMAGED_IMAGE if a restart or the end marker is missing or out of place. */
struct buffer *jpeg_scan_new(const struct jpeg_layout *layout, struct buffer_pool *pool,
                             struct error *err);

static inline struct huffman_scan *scan_in(const struct buffer *buffer)
{
    return (struct huffman_scan *)buffer->data;
}

/* The scan's coded bytes in its file, with their stuffing. */
struct bytes jpeg_scan_stuffed(const struct huffman_scan *scan, struct bytes file);

/* Walks one piece on the host, from a packed state. It writes after the buffer's `size`. */
struct huffman_walk jpeg_scan_walk(struct huffman_scan *scan, struct bytes file,
                                   struct huffman_piece piece, u32 state);
