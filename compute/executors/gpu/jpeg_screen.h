/*
 * Proves the coded data of JPEGs sound before a device decodes them. The shaders rely on that, and
 * the engines report no damage: where the data runs out, they leave the pixels of whichever picture
 * they decoded before, which is another client's.
 */
#pragma once

#include "compute/executors/gpu/gpu.h"
#include "kernels/maths/huffman.h"

/* What is known of a batch of scans. */
struct screening {
    /*
     * Set only for a scan that is valid codes for exactly its picture's blocks. It stays unset,
     * too, for the rare data that cannot be walked in parallel.
     */
    bool sound[HUFFMAN_MAX_SCANS];
    struct huffman_place places[HUFFMAN_MAX_SCANS]; /* But for their first blocks. */
    struct gpu_buffer *scans;
    struct buffer *starts; /* A struct huffman_start for each piece of a sound scan. */
};

/* Takes results of jpeg_scan_new(), and waits. Release the screening after a failure too. */
bool jpeg_screen(struct gpu_lane *lane, struct buffer_pool *pool, struct buffer *const *scans,
                 int count, struct screening *screening, struct error *err);

void screening_release(struct screening *screening);

static inline const struct huffman_scan *scan_in(const struct buffer *buffer)
{
    return (const struct huffman_scan *)buffer->data;
}
