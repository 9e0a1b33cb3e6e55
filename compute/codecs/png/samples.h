/* The samples that a PNG file stores for an image: its own, indices, or greys of fewer bits. */
#pragma once

#include "compute/codecs/palette/palette.h"

struct png_samples {
    struct image rows; /* As they are before filtering, but for the order of 16-bit samples. */
    int bits, color_type;
    struct palette palette; /* Empty if the file has none. */
    int alpha_count;        /* Of the palette's colours, for tRNS. */
};

/* Whether the options ask for a palette or fewer bits, where those can be had. */
bool png_samples_may_shrink(struct shape shape, const struct encode_options *options);

struct encode_cost png_samples_cost(struct shape shape, const struct encode_options *options);

/* The caller releases samples->rows. */
bool png_samples_of_image(const struct codec_env *env, const struct image *image,
                          const struct encode_options *options, struct png_samples *samples,
                          struct error *err);
