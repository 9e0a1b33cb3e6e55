/* A MyPaint brush, checked so that libmypaint can take it, and free of the request it came in. */
#pragma once

#include <mypaint-brush.h>

#include "compute/base/buffer.h"
#include "compute/base/value.h"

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

/* A buffer that holds the struct brush_settings of a .myb file's tree. */
struct buffer *brush_read(const struct value *tree, struct buffer_pool *pool, struct error *err);

/* Whether a setting can be other than 0. */
bool brush_uses(const struct brush_settings *brush, MyPaintBrushSetting setting);

/* A new one for each stroke, since nothing reseeds its random numbers. NULL when out of memory. */
MyPaintBrush *brush_start(const struct brush_settings *brush);
