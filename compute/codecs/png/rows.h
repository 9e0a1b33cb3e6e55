/* The fast path of reading PNG: files that are not interlaced and have no colour key. */
#pragma once

#include "compute/codecs/palette/palette.h"

/* How a file holds its pixels. */
struct png_rows {
    struct bytes chunks;           /* The file, from the first IDAT's length on. */
    int index_bits;                /* 1, 2, 4 or 8 if a pixel is an index into `colors`; else 0. */
    uint8_t colors[MAX_COLORS][4]; /* Each begins with a pixel as the image has it. */
};

/* What png_read_rows_fast() needs beside the image. */
size_t png_rows_working_bytes(struct shape shape);

/*
 * Fills the image. ERR_DAMAGED_IMAGE says only that the data is not entirely regular: whether such
 * a file is refused, and in which words, is for libpng to say.
 */
bool png_read_rows_fast(const struct codec_env *env, const struct png_rows *rows,
                        const struct image *image, struct error *err);
