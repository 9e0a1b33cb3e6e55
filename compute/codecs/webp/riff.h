/* The parts of WebP's container that reading and writing share. */
#pragma once

#include "compute/base/util.h"

#define RIFF_HEADER_BYTES 12
#define CHUNK_HEADER_BYTES 8

/* With its header and padding. */
static inline size_t chunk_bytes(size_t payload)
{
    return CHUNK_HEADER_BYTES + round_up(payload, 2);
}
