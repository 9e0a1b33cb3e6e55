/* How unlike two colours look, and finding the nearest of a palette. */
#pragma once

#include "compute/codecs/palette/palette.h"

/*
 * A colour in a space where the squared distance is the mean of the errors over black and over
 * white: colour less mid grey, times alpha; and half of alpha, which counts in every channel.
 */
typedef float color_point __attribute__((vector_size(16)));

/* Green counts most. */
#define POINT_SCALES ((color_point){0.85f, 1.0f, 0.7f, 0.75f})
#define MID_GREY 127.5f

static inline color_point point_of_color(rgba color)
{
    float alpha = (float)rgba_alpha(color) / UINT8_MAX;
    color_point centred = {(float)rgba_channel(color, 0) - MID_GREY,
                           (float)rgba_channel(color, 1) - MID_GREY,
                           (float)rgba_channel(color, 2) - MID_GREY, UINT8_MAX};
    return centred * POINT_SCALES * alpha;
}

rgba color_of_point(color_point point);

static inline float squared_length(color_point point)
{
    color_point squares = point * point;
    return squares[0] + squares[1] + squares[2] + squares[3];
}

struct point_set {
    int count;
    color_point points[MAX_COLORS];
    bool opaque[MAX_COLORS];

    /* The same as the search reads them: -2 times each coordinate, and the squared lengths. */
    _Alignas(64) float factors[4][MAX_COLORS];
    float squares[MAX_COLORS], opaque_squares[MAX_COLORS];
    bool wide; /* Whether the processor has AVX2. */
};

/* Prepares the search, whenever the first three fields have changed. */
void point_set_prepare(struct point_set *set);

/* Makes a prepared set of a palette's colours, in their order. */
void point_set_of_palette(struct point_set *set, const struct palette *palette);

/* The index of the nearest point, or of the nearest opaque one. */
int point_set_nearest(const struct point_set *set, color_point point, bool only_opaque);
