/* What the writers of animations share. Their frames are RGB or RGBA, in u8. */
#pragma once

#include "compute/codecs/palette/palette.h"

/* Sets *bounds to the smallest rectangle around the pixels for which `differs` holds. */
bool find_changes(const struct codec_env *env, const struct image *before,
                  const struct image *after, bool (*differs)(rgba before, rgba after),
                  struct rect *bounds, struct error *err);

/* Turns delays into whole ticks, so that the rounding errors do not add up. It starts zeroed. */
struct timeline {
    double excess; /* In ticks, of the delays so far over what they became. */
};

int timeline_next(struct timeline *timeline, double seconds, int ticks_per_second, int most_ticks);

/* The memory that a writer keeps from call to call. It starts zeroed. */
struct holding {
    struct quota *quota;
    size_t bytes;
};

static inline bool holding_add(struct holding *holding, struct quota *quota, size_t bytes,
                               struct error *err)
{
    if (!quota_take(quota, bytes, err))
        return false;
    *holding = (struct holding){quota, holding->bytes + bytes};
    return true;
}

static inline void holding_return(const struct holding *holding)
{
    quota_return(holding->quota, holding->bytes);
}

static inline rgba rgba_at(const struct image *image, int x, int y)
{
    const uint8_t *at =
        image->pixels + (size_t)y * image->stride + (size_t)x * image->shape.channels;
    return at[0] | at[1] << 8 | at[2] << 16 |
           (rgba)(image->shape.channels == 4 ? at[3] : UINT8_MAX) << 24;
}

/* A view of a part, without a reference of its own. */
static inline struct image part_of_frame(const struct image *image, struct rect part)
{
    return (struct image){shape_of_part(image->shape, part), image_at(image, part.x, part.y),
                          image->stride, image->buffer};
}
