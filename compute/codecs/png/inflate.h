/* The zlib stream in a run of IDAT chunks, inflated piece by piece with ISA-L. */
#pragma once

#include <isa-l/igzip_lib.h>

#include "compute/base/clock.h"
#include "compute/base/util.h"

/* Plain memory, with nothing to release. */
struct png_inflater {
    const struct deadline *deadline;
    struct bytes rest; /* The file, from the first byte that has not been gathered. */
    size_t chunk_left; /* Of the present chunk's data; 0 between chunks. */
    uint32_t crc;      /* Of that chunk so far. */
    struct inflate_state state;
    /* ISA-L copies its window at every call, and most files have chunks of only 8 KiB. */
    uint8_t gathered[64 * KIB];
};

/*
 * These fail with ERR_DAMAGED_IMAGE on anything unusual, even if the format allows it, or else by
 * the deadline. `chunks` begins with the first IDAT's length, and inflates to `size` bytes.
 */
bool png_inflate_start(struct png_inflater *inflater, struct bytes chunks, size_t size,
                       const struct deadline *deadline, struct error *err);

/* The next `size` bytes. */
bool png_inflate(struct png_inflater *inflater, uint8_t *to, size_t size, struct error *err);

/* Checks that the stream ends here, and that every checksum was right. */
bool png_inflate_finish(struct png_inflater *inflater, struct error *err);
