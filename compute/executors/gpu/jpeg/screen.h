/*
 * The first step of decoding on a device: walks the coded data of JPEGs, and proves it sound. The
 * later kernels check nothing, and where data ran out would leave an earlier picture's pixels.
 */
#pragma once

#include "compute/executors/gpu/codec.h"
#include "kernels/maths/huffman.h"

/* What is known of a batch of scans. */
struct screening {
    /*
     * Set only for a scan that is valid codes for exactly its picture's blocks. It stays unset,
     * too, for the rare data that cannot be walked in parallel.
     */
    bool sound[HUFFMAN_MAX_SCANS];
    struct huffman_args args; /* Without the first blocks. */
    struct gpu_buffer *scans;
    struct buffer *starts; /* A struct huffman_start for each piece of a sound scan. */
};

/*
 * Takes files with results of jpeg_scan_new(), and waits. Those that follow each other in one
 * buffer share an upload. Release the screening in any case.
 */
bool jpeg_screen(struct gpu_lane *lane, struct buffer_pool *pool, struct gpu_decode *const *files,
                 int count, struct screening *screening, struct error *err);

void screening_release(struct screening *screening);
