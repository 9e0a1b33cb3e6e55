/* A MyPaint brush, as settings that have been checked so that libmypaint can take them. */
#pragma once

#include <mypaint-brush.h>

#include "compute/base/buffer.h"

/* libmypaint's limit. */
#define MAX_CURVE_POINTS 64

/* What one input adds to one setting. */
struct brush_curve {
    int setting, input, count;
    float points[MAX_CURVE_POINTS][2];
};

struct brush_settings {
    float base[MYPAINT_BRUSH_SETTINGS_COUNT];
    int curve_count;
    struct brush_curve curves[];
};

static inline size_t brush_bytes(int curve_count)
{
    return sizeof(struct brush_settings) + (size_t)curve_count * sizeof(struct brush_curve);
}

/* A buffer that holds a copy, for a stroke that outlives its request. */
struct buffer *brush_copy(const struct brush_settings *brush, struct buffer_pool *pool,
                          struct error *err);

/* Whether a setting can be other than 0. */
bool brush_uses(const struct brush_settings *brush, MyPaintBrushSetting setting);

/* A new one for each stroke, since nothing reseeds its random numbers. NULL when out of memory. */
MyPaintBrush *brush_start(const struct brush_settings *brush);
