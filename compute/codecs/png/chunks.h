/* A PNG's chunks, without libpng, which finds those after the pixels only by decoding them. */
#pragma once

#include "compute/base/bytes.h"

/* A place in a file, and the chunk that ends there. Set `file`, and zero the rest. */
struct png_cursor {
    struct bytes file;
    size_t offset;
    struct bytes type, data;
};

/* False at IEND, and at a chunk whose data is not all there; `type` is then that chunk's. */
bool png_next_chunk(struct png_cursor *cursor);

bool png_chunk_is(const struct png_cursor *chunk, const char type[static 4]);

/* The first such chunk's data; NULL if there is none. */
struct bytes png_find_chunk(struct bytes file, struct bytes type);

/* Frames the data from `chunk + 8` to `end`, and returns the chunk's end. */
uint8_t *png_close_chunk(uint8_t *chunk, const char type[static 4], uint8_t *end);

/* Writes a whole chunk, unless `data` is empty, and returns its end. */
uint8_t *png_store_chunk(uint8_t *chunk, const char type[static 4], struct bytes data);
