/* Deflating pieces that join into one stream: each ends on a byte, and only the last is final. */
#pragma once

#include <isa-l/igzip_lib.h>
#include <stdbool.h>

#include "compute/base/util.h"

enum deflate_effort {
    DEFLATE_FAST,   /* ISA-L. */
    DEFLATE_NORMAL, /* libdeflate, about as zlib's default. */
    DEFLATE_BEST,   /* libdeflate, choosing its matches by their cost. */
    DEFLATE_EFFORTS
};

/* One thread's. */
struct deflater {
    struct libdeflate_compressor *compressors[DEFLATE_EFFORTS]; /* Made when first used. */
    struct isal_zstream stream;
    _Alignas(64) uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
};

/* The most that a deflater allocates for efforts up to that one. */
size_t deflater_bytes(enum deflate_effort effort);

void deflater_init(struct deflater *deflater);
void deflater_release(struct deflater *deflater);

/* Deflate stores what it cannot shrink, at 5 bytes for each 5,000 or more. */
static inline size_t deflate_bound(size_t size)
{
    return size + size / 512 + 512;
}

/* `to` has room for deflate_bound(). Returns the length, or 0 if memory ran out. */
size_t deflate_piece(struct deflater *deflater, enum deflate_effort effort, struct bytes from,
                     bool last, uint8_t *to);
