/* What `quality` means to the encoders. */
#pragma once

#include "compute/codecs/codec.h"

#define FULL_CHROMA_FROM_QUALITY 90

static inline bool wants_full_chroma(const struct encode_options *options)
{
    return options->subsampling == SUBSAMPLING_AUTO ? options->quality >= FULL_CHROMA_FROM_QUALITY
                                                    : options->subsampling == SUBSAMPLING_444;
}

struct quality_point {
    int quality;
    double setting;
};

/* An encoder's own setting, on straight lines between points that rise from 1 to 100. */
static inline double setting_for_quality(const struct quality_point *points, int quality)
{
    while (points[1].quality < quality)
        points++;
    double share = (double)(quality - points[0].quality) / (points[1].quality - points[0].quality);
    return points[0].setting + share * (points[1].setting - points[0].setting);
}
