/* What a device needs to walk a JPEG's coded data: a struct huffman_scan, up to its data. */
#pragma once

#include "compute/base/buffer.h"
#include "compute/executors/gpu/jpeg/layout.h"
#include "kernels/maths/huffman.h"

/* A scan with its tables, and room for its pieces. */
struct buffer *jpeg_scan_new(const struct jpeg_layout *layout, int eighths,
                             struct buffer_pool *pool, struct error *err);

static inline struct huffman_scan *scan_in(const struct buffer *buffer)
{
    return (struct huffman_scan *)buffer->data;
}

/* From the scan's first coded byte to its file's end. */
struct bytes jpeg_scan_tail(const struct huffman_scan *scan, struct bytes file);

/*
 * Cuts the coded data into pieces, given a count for each run of the tail. False if a restart or
 * the end marker is missing or out of place; the scan then has no data.
 */
bool jpeg_scan_cut(struct buffer *buffer, struct bytes file, const u32 *run_counts);

/* Walks one piece on the host, from a packed state. It writes after the buffer's `size`. */
struct huffman_walk jpeg_scan_walk(struct huffman_scan *scan, struct bytes file,
                                   struct huffman_piece piece, u32 state);
