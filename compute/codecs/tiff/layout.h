/* How a TIFF's first page lies in its file, and what its samples mean. */
#pragma once

#include "compute/codecs/tiff/common.h"

struct tiff_layout {
    /* MODEL_RENDERED: YCbCr, which libtiff itself turns into 8-bit RGB. */
    enum { MODEL_LIGHT, MODEL_DARK, MODEL_PALETTE, MODEL_INK, MODEL_RENDERED } model;
    struct shape shape;  /* Of the decoded image. */
    struct shape stored; /* Of the samples that count, before a palette or inks are applied. */
    bool alpha, premultiplied;
    int bits;
    struct number_format number; /* If `bits` is 8, 16, 32 or 64. libtiff has swapped the bytes. */

    /* A block is a strip or a tile, of all samples or of one plane. */
    bool tiled, planar;
    int block_width, block_height, block_samples;
    size_t block_row_bytes, block_bytes;

    int orientation;
    struct bytes profile; /* libtiff owns it. */
    size_t working_bytes;
};

/* Reads it from an open stream, which it also prepares for decoding. */
bool tiff_read_layout(const struct codec_env *env, struct tiff_stream *stream,
                      struct tiff_layout *layout);
