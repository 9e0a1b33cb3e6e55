/* The parts of WebP's container that reading and writing share. */
#pragma once

#include "compute/base/bytes.h"

#define RIFF_HEADER_BYTES 12
#define CHUNK_HEADER_BYTES 8

/* With its header and padding. */
static inline size_t chunk_bytes(size_t payload)
{
    return CHUNK_HEADER_BYTES + round_up(payload, 2);
}

static inline size_t riff_stated_size(struct bytes file)
{
    return CHUNK_HEADER_BYTES + (size_t)load_le32(file.data + 4);
}

/* The stated size, unless that is not where a chunk ends and the chunks fill the file exactly. */
size_t riff_true_size(struct bytes file);
