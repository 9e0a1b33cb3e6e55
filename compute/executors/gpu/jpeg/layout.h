/* The structure of a plain JPEG file: the only kind that a device is given. */
#pragma once

#include <stdbool.h>

#include "compute/base/util.h"
#include "kernels/maths/jpeg.h"

#define JPEG_TABLES 2 /* Of each kind, in a baseline file. */

struct huffman_spec {
    const uint8_t *counts; /* Of the codes of 1 to 16 bits. NULL if the file has no such table. */
    const uint8_t *symbols;
};

/* It points into the file. */
struct jpeg_layout {
    struct huffman_spec dc[JPEG_TABLES], ac[JPEG_TABLES];
    struct {
        uint8_t dc, ac;
    } blocks[JPEG_MCU_BLOCKS];    /* The tables of each block of an MCU. */
    const uint8_t *quantizers[3]; /* Of each component, in coded order. */
    struct jpeg_grid grid;
    int restart_interval; /* In MCUs; 0 for none. */
    struct bytes scan;    /* From the first coded byte to the file's end. */
};

/*
 * Reads the headers. True for a baseline file with one scan, in grey or in YCbCr sampled 4:4:4,
 * 4:2:2 or 4:2:0, that leaves nothing to a decoder's own reading.
 */
bool jpeg_layout_read(struct bytes file, struct jpeg_layout *layout);
