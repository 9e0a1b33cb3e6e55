/* The sizes and places that imgproxy's options mean, with its rounding. */
#pragma once

#include "api/parse/imgproxy_options.h"

/* These hold whole numbers, in doubles since they may be far past any limit. */
struct size {
    double width, height;
};

struct area {
    double x, y;
    struct size size;
};

/* The steps in their order, all in the final orientation. */
struct imgproxy_layout {
    struct area crop; /* Of the source. */
    struct size scaled;
    struct area window;  /* Of the scaled picture. */
    struct area canvas;  /* Around the window, from its corner, so `x` and `y` are at most 0. */
    double offset_scale; /* What is left of dpr, for offsets. */
};

/* A drawing has no size of its own to stay within, so it may always be enlarged. */
struct imgproxy_layout imgproxy_lay_out(const struct imgproxy_options *options, struct size source,
                                        bool is_drawing);

/* Where the watermark lies. For a repeated one, `x` and `y` are the gaps between its copies. */
struct area imgproxy_place_watermark(const struct imgproxy_options *options,
                                     const struct imgproxy_layout *layout, struct size watermark);

/* The one that says what `crop` keeps. */
static inline struct imgproxy_gravity imgproxy_crop_gravity(const struct imgproxy_options *options)
{
    return options->crop.gravity.anchor ? options->crop.gravity : options->gravity;
}

static inline bool size_equal(struct size a, struct size b)
{
    return a.width == b.width && a.height == b.height;
}
