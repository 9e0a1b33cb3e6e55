#include "compute/paint/brush.h"

#include <string.h>

struct buffer *brush_copy(const struct brush_settings *brush, struct buffer_pool *pool,
                          struct error *err)
{
    size_t size = brush_bytes(brush->curve_count);
    struct buffer *copy = buffer_new(pool, size, err);
    if (copy)
        memcpy(copy->data, brush, size);
    return copy;
}

bool brush_uses(const struct brush_settings *brush, MyPaintBrushSetting setting)
{
    for (int i = 0; i < brush->curve_count; i++)
        if (brush->curves[i].setting == (int)setting && brush->curves[i].count)
            return true;
    return brush->base[setting] != 0;
}

MyPaintBrush *brush_start(const struct brush_settings *brush)
{
    MyPaintBrush *engine = mypaint_brush_new();
    if (!engine)
        return NULL;
    mypaint_brush_from_defaults(engine);
    for (int id = 0; id < MYPAINT_BRUSH_SETTINGS_COUNT; id++)
        mypaint_brush_set_base_value(engine, id, brush->base[id]);
    for (const struct brush_curve *curve = brush->curves;
         curve < brush->curves + brush->curve_count; curve++) {
        mypaint_brush_set_mapping_n(engine, curve->setting, curve->input, curve->count);
        for (int i = 0; i < curve->count; i++)
            mypaint_brush_set_mapping_point(engine, curve->setting, curve->input, i,
                                            curve->points[i][0], curve->points[i][1]);
    }
    return engine;
}
