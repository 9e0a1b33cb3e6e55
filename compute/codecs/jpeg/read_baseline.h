/* The coefficients of a JPEG that has one scan, an MCU at a time, in libjpeg's order. */
#pragma once

#include "compute/codecs/jpeg/entropy.h"

/* The last code that lies within the bits of a look-up, and a whole value before it, if any. */
struct code_pair {
    int16_t first_value;
    uint8_t first, last; /* How far each lies from the coefficient before the two. */
    uint8_t advance;     /* The same as `last`, or beyond the block if the code ends that. */
    uint8_t bits;        /* With those of the last value. 0 if the codes must be read singly. */
    uint8_t value_start, value_size; /* The last value's bits. */
};

struct baseline_reader {
    struct jpeg_entropy *entropy;
    const struct code_pair *pairs[JPEG_MAX_COMPONENTS]; /* Components may share a table. */
    uint8_t places[64];
    struct code_pair tables[JPEG_MAX_COMPONENTS][1 << CODE_LOOKUP_BITS];
};

/* It takes the place of the strips of `entropy`, which must outlast it. */
void baseline_reader_init(struct baseline_reader *reader, struct jpeg_entropy *entropy);

/* The blocks must hold zeros. False if the data is invalid or runs out. */
bool baseline_read_mcu(struct baseline_reader *reader, int16_t (*const *blocks)[64]);
