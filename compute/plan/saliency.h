/* Finding a picture's subject in a thumbnail of it, from edges, skin and saturation. */
#pragma once

#include "compute/base/image.h"

#define SALIENCY_SIDE 64

/* A point as shares of the width and the height. */
struct focus {
    double x, y;
};

/*
 * The middle of what draws the eye most in any window that has those shares of the sides; for a
 * blank picture, its centre. `thumbnail` is RGBA u8 in sRGB, at most SALIENCY_SIDE a side.
 */
struct focus saliency_focus(const struct image *thumbnail, double kept_across, double kept_down);
