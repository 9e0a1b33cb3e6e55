/*
 * The zero that follows each 0xff of a JPEG's coded data. The device counts and removes these, so
 * the host reads only the runs of a file that have a marker.
 */
#pragma once

#include "compute/base/util.h"
#include "kernels/maths/huffman.h"

/* Goes through coded data, whose first byte must not follow a 0xff. */
struct stuffing_cursor {
    struct bytes coded;
    const u32 *run_counts;   /* As k_jpeg_count gives them. */
    size_t offset, stuffing; /* The bytes passed, and how many of them were stuffing. */
    u32 *run_starts;         /* Filled as in struct huffman_scan, up to `offset`. */
};

/* Moves past the next marker, and returns its code; 0 if there is none. */
int stuffing_next_marker(struct stuffing_cursor *cursor);

/* Copies `count` bytes that are not stuffing, from `offset` on, or as many as there are. */
void stuffing_remove(uint8_t *to, size_t count, struct bytes coded, size_t offset);
