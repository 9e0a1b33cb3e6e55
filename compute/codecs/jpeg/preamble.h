/* The preamble of a JPEG that is written, for an encoder that makes only the coded data. */
#pragma once

#include "compute/codecs/codec.h"

struct jpeg_preamble {
    struct buffer *model; /* A whole file with the same preamble but for its size and profile. */
    struct shape shape;
    struct bytes profile;
    size_t size;
    /* Private. */
    size_t height_offset, entropy_offset;
};

/* The preamble that codec_jpeg would write. The caller releases its model. */
bool jpeg_preamble_new(struct jpeg_preamble *preamble, struct buffer_pool *pool, struct shape shape,
                       const struct encode_options *options, struct error *err);

/* Returns its end. */
uint8_t *jpeg_preamble_write(const struct jpeg_preamble *preamble, uint8_t *to);
