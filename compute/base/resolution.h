/* How large a picture's pixels are on paper. */
#pragma once

#include <math.h>
#include <stdbool.h>

#define CENTIMETRES_PER_INCH 2.54
#define METRES_PER_INCH 0.0254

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

/* The ratio alone, in whole numbers that fit 16 bits. */
static inline struct resolution resolution_ratio(struct resolution resolution)
{
    const double most = 10000;
    double x = resolution.x, y = resolution.y, larger = fmax(x, y);
    double scale = x == round(x) && y == round(y) && larger <= most ? 1 : most / larger;
    return (struct resolution){fmax(round(x * scale), 1), fmax(round(y * scale), 1), true};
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
