/* One picture of a HEIF file, traced from its item down to its coded tiles. */
#pragma once

#include "compute/codecs/heif/container.h"
#include "compute/codecs/heif/hevc.h"

struct heif_tile {
    const struct hevc_config *config;
    struct bytes units;
};

/* The corner of the coded picture that is shown at the top left, and whether its rows are columns.
 */
struct heif_orientation {
    bool from_right, from_bottom, is_transposed;
};

/* A picture's colour, or its alpha. */
struct heif_layer {
    struct heif_grid grid;
    struct heif_tile *tiles; /* Row by row. */
    size_t coded_bytes;
    struct heif_orientation orientation;
    struct hevc_color color;
    struct bytes profile;
};

/* It points into the container. */
struct heif_picture {
    const struct heif_item *item;
    struct shape shape;
    struct heif_layer color, alpha; /* The latter's `tiles` may be NULL. */
    bool is_premultiplied;
};

/* The primary picture, and every other that is meant to be shown by itself. */
int heif_page_count(const struct heif_container *container);

/* Page 0 is the primary picture. One that would take too much work for `max_pixels` is refused. */
bool heif_picture_open(struct heif_container *container, int page, int64_t max_pixels,
                       struct heif_picture *picture, struct error *err);
