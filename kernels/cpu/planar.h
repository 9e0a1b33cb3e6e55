/* A run of pixels with each channel in an array of its own, where per-pixel maths vectorises. */
#pragma once

#include <stdalign.h>

#include "kernels/kernel.h"
#include "kernels/maths/pixel.h"

#define PLANAR_PIXELS 256

struct planar {
    alignas(64) float r[PLANAR_PIXELS], g[PLANAR_PIXELS], b[PLANAR_PIXELS], a[PLANAR_PIXELS];
};

#define planar_load TIERED(planar_load)
#define planar_store TIERED(planar_store)

/* `count` pixels from (x, y) rightward. */
void planar_load(struct planar *span, struct view view, int x, int y, int count);
void planar_store(const struct planar *span, struct view view, int x, int y, int count);

K_FN struct pixel planar_get(const struct planar *span, int i)
{
    return make_pixel(span->r[i], span->g[i], span->b[i], span->a[i]);
}

K_FN void planar_set(struct planar *span, int i, struct pixel pixel)
{
    span->r[i] = pixel.r;
    span->g[i] = pixel.g;
    span->b[i] = pixel.b;
    span->a[i] = pixel.a;
}
