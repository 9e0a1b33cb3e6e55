/* How large a picture's pixels are on paper. */
#pragma once

#include <stdbool.h>

/* Pixels to the inch; both 0 if the file does not say. */
struct resolution {
    double x, y;
    bool is_relative; /* Only their ratio means anything. */
};

/* As after a quarter turn. */
static inline struct resolution resolution_transposed(struct resolution resolution)
{
    return (struct resolution){resolution.y, resolution.x, resolution.is_relative};
}

/*
 * As after scaling the sides by these factors. Square pixels stay square, since whoever stretches
 * such a picture wants to see it stretched; a picture of oblong ones keeps its shape on paper.
 */
static inline struct resolution resolution_scaled(struct resolution resolution, double across,
                                                  double down)
{
    if (resolution.x > resolution.y)
        resolution.y *= down / across;
    else if (resolution.x < resolution.y)
        resolution.x *= across / down;
    return resolution;
}
