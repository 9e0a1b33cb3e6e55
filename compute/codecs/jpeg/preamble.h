/* All of a baseline JPEG that comes before the coded data, for the CPU's encoder and a device's. */
#pragma once

#include "compute/codecs/codec.h"
#include "kernels/maths/jpeg_encode.h"

struct jpeg_preamble {
    struct shape shape;
    struct jpeg_grid grid;
    int interval, intervals; /* The MCUs from one restart marker to the next, and their count. */
    struct jpeg_quantizers quantizers[2];
    const struct encode_options *options;            /* Borrowed. */
    struct jpeg_code_table tables[JPEG_CODE_TABLES]; /* The encoder's to fill in. */
};

/* Whether the options rule out a progressive file. */
static inline bool jpeg_is_baseline(const struct encode_options *options)
{
    return options->progressive == PROGRESSIVE_AUTO ? options->effort != EFFORT_MAX
                                                    : options->progressive == PROGRESSIVE_NO;
}

/* The MCUs in which a picture is written. */
struct jpeg_grid jpeg_written_grid(struct shape shape, const struct encode_options *options);

void jpeg_preamble_init(struct jpeg_preamble *preamble, struct shape shape,
                        const struct encode_options *options);

/* Its size with the tables that it has, and the most that it can be with any. */
size_t jpeg_preamble_size(const struct jpeg_preamble *preamble);
size_t jpeg_preamble_most_size(const struct jpeg_preamble *preamble);

/* Returns its end. */
uint8_t *jpeg_preamble_write(const struct jpeg_preamble *preamble, uint8_t *to);

/* How many codes a table has. */
int jpeg_code_count(const struct jpeg_code_table *table);
