/* A weighted mean of pixels, in which colour is weighted by alpha as well. */
#pragma once

#include "kernels/maths/blend.h"

struct color_sum {
    double r, g, b, a, weight;
};

static inline void color_sum_add(struct color_sum *sum, struct pixel premultiplied, double weight)
{
    sum->r += weight * premultiplied.r;
    sum->g += weight * premultiplied.g;
    sum->b += weight * premultiplied.b;
    sum->a += weight * premultiplied.a;
    sum->weight += weight;
}

/* With straight alpha, each channel 0 to 1. Where there is no alpha there is no colour. */
static inline struct pixel color_sum_mean(struct color_sum sum)
{
    if (sum.a <= 0)
        return make_pixel(0, 0, 0, 0);
    return clamp_pixel(make_pixel((float)(sum.r / sum.a), (float)(sum.g / sum.a),
                                  (float)(sum.b / sum.a), (float)(sum.a / sum.weight)));
}
