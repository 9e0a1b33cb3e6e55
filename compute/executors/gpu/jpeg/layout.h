/* Which JPEG files a device takes, and the structure of a plain one, whose codes it reads too. */
#pragma once

#include "compute/codecs/jpeg/script.h"
#include "kernels/maths/jpeg.h"

#define JPEG_TABLES 2 /* Of each kind, in a baseline file. */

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

/* True for grey, and for YCbCr with up to four blocks of luma to one each of Cb and Cr. */
bool jpeg_grid_read(const struct jpeg_script *script, struct jpeg_grid *grid);

/* Reads the headers. True for a regular baseline file with such a grid and one scan. */
bool jpeg_layout_read(struct bytes file, struct jpeg_layout *layout);
