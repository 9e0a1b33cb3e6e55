/* A picture's colours, counted in cells as fine as a bounded table allows. */
#pragma once

#include "compute/codecs/palette/nearest.h"

#define HISTOGRAM_MAX_CELLS (1 << 15)

/* No cell has both opaque pixels and others. */
struct histogram_cell {
    color_point mean;
    float weight; /* Its pixels. */
    bool opaque;
};

struct color_histogram {
    int count;
    bool has_transparent; /* Such pixels are in no cell. */
    struct histogram_cell cells[HISTOGRAM_MAX_CELLS];
};

/* What histogram_of_image() needs beside the histogram. */
size_t histogram_working_bytes(struct shape shape);

bool histogram_of_image(const struct codec_env *env, const struct image *image,
                        struct color_histogram *histogram, struct error *err);
