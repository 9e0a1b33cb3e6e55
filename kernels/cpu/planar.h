/* A run of pixels with each channel in an array of its own, where per-pixel maths vectorises. */
#pragma once

#include <stdalign.h>

#include "kernels/kernel.h"
#include "kernels/maths/pixel.h"

#define SPAN_PIXELS 256

struct span {
    alignas(64) float r[SPAN_PIXELS], g[SPAN_PIXELS], b[SPAN_PIXELS], a[SPAN_PIXELS];
};

#define span_load TIERED(span_load)
#define span_store TIERED(span_store)

/* `count` pixels from (x, y) rightward. */
void span_load(struct span *span, struct view view, int x, int y, int count);
void span_store(const struct span *span, struct view view, int x, int y, int count);

K_FN struct pixel span_get(const struct span *span, int i)
{
    return make_pixel(span->r[i], span->g[i], span->b[i], span->a[i]);
}

K_FN void span_set(struct span *span, int i, struct pixel pixel)
{
    span->r[i] = pixel.r;
    span->g[i] = pixel.g;
    span->b[i] = pixel.b;
    span->a[i] = pixel.a;
}
