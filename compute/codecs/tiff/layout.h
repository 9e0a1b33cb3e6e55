/* How a page of a TIFF lies in its file, and what its samples mean. */
#pragma once

#include "compute/codecs/metadata/ifd.h"
#include "compute/codecs/tiff/common.h"

struct tiff_layout {
    struct ifd directory;
    int pages;

    /* MODEL_RENDERED: YCbCr, which libtiff itself turns into 8-bit RGB. */
    enum {
        MODEL_LIGHT,
        MODEL_DARK,
        MODEL_PALETTE,
        MODEL_INK,
        MODEL_LAB,
        MODEL_ICC_LAB,
        MODEL_RENDERED
    } model;
    struct shape shape;  /* Of the decoded image. */
    struct shape stored; /* Of the samples that count, before a palette or inks are applied. */
    bool alpha, premultiplied;
    bool drops_bands;
    int bits;
    struct number_format number; /* If `bits` makes whole bytes. libtiff has swapped the bytes. */

    /* A block is a strip or a tile, of all samples or of one plane. */
    bool tiled, planar;
    int block_width, block_height, block_samples;
    size_t block_row_bytes, block_bytes;
    bool has_odd_blocks; /* Some are left out, or claim bytes past the file's end. */

    int orientation;
    struct bytes profile; /* libtiff owns it. */
    size_t working_bytes;
};

static inline bool tiff_is_lab(const struct tiff_layout *layout)
{
    return layout->model == MODEL_LAB || layout->model == MODEL_ICC_LAB;
}

/* Whether a block's row holds just the samples that count, in their type. */
static inline bool tiff_has_plain_rows(const struct tiff_layout *layout)
{
    int type = layout->stored.type;
    return layout->block_samples == layout->stored.channels &&
           layout->bits == 8 * sample_bytes(type) &&
           (type != SAMPLE_F32 || layout->number.kind == 'f');
}

/* Reads that of the page that `env` asks for from an open stream, and prepares it for decoding. */
bool tiff_read_layout(const struct codec_env *env, struct tiff_stream *stream,
                      struct tiff_layout *layout);

/* Uncompressed strips mostly follow each other without a gap, and then need no decoder. */
struct bare_samples tiff_find_bare_samples(TIFF *tiff, const struct tiff_layout *layout);
