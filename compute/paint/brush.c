#include "compute/paint/brush.h"

#include <math.h>
#include <string.h>

#define MAX_CURVE_VALUE 1e6
#define FILE_VERSION 3

static const struct value *member(const struct value *object, const char *key, enum value_kind kind)
{
    for (int i = 0; object->kind == VALUE_OBJECT && i < object->count; i++)
        if (strcmp(object->items[i].key, key) == 0)
            return object->items[i].kind == kind ? &object->items[i] : NULL;
    return NULL;
}

static bool read_point(const struct value *pair, float point[2])
{
    if (pair->kind != VALUE_LIST || pair->count != 2)
        return false;
    for (int i = 0; i < 2; i++) {
        if (pair->items[i].kind != VALUE_NUMBER ||
            !(fabs(pair->items[i].number) <= MAX_CURVE_VALUE))
            return false;
        point[i] = (float)pair->items[i].number;
    }
    return true;
}

static bool read_curve(const struct value *list, struct brush_curve *curve, struct error *err)
{
    if (list->kind != VALUE_LIST || list->count == 1 || list->count > MAX_CURVE_POINTS)
        return fail(err, ERR_BAD_PARAMETER, "the curve of %s must be a list of 2 to %d points",
                    list->key, MAX_CURVE_POINTS);
    curve->count = list->count;
    for (int i = 0; i < list->count; i++) {
        if (!read_point(&list->items[i], curve->points[i]))
            return fail(err, ERR_BAD_PARAMETER,
                        "point %d of the curve of %s must be [x, y], each from %.0f to %.0f", i,
                        list->key, -MAX_CURVE_VALUE, MAX_CURVE_VALUE);
        if (i && curve->points[i][0] < curve->points[i - 1][0])
            return fail(err, ERR_BAD_PARAMETER, "x falls at point %d of the curve of %s", i,
                        list->key);
    }
    return true;
}

static bool is_spacing(int id)
{
    return id == MYPAINT_BRUSH_SETTING_DABS_PER_ACTUAL_RADIUS ||
           id == MYPAINT_BRUSH_SETTING_DABS_PER_BASIC_RADIUS ||
           id == MYPAINT_BRUSH_SETTING_DABS_PER_SECOND;
}

static bool read_base(const struct value *setting, int id, float *base, struct error *err)
{
    const struct value *value = member(setting, "base_value", VALUE_NUMBER);
    if (!value)
        return fail(err, ERR_BAD_PARAMETER, "it must be an object with a number as base_value");
    /* Published brushes stray a little from the range of MyPaint's slider. */
    const MyPaintBrushSettingInfo *info = mypaint_brush_setting_info(id);
    double span = info->max - info->min;
    double least = is_spacing(id) ? 0 : info->min - span, most = info->max + span;
    if (!(value->number >= least && value->number <= most))
        return fail(err, ERR_BAD_PARAMETER, "base_value must be %g to %g, not %g", least, most,
                    value->number);
    *base = (float)value->number;
    return true;
}

static bool read_setting(const struct value *setting, int id, struct brush_settings *brush,
                         struct error *err)
{
    if (!read_base(setting, id, &brush->base[id], err))
        return false;
    for (const struct value *inputs = setting->items; inputs < setting->items + setting->count;
         inputs++) {
        if (strcmp(inputs->key, "inputs") != 0)
            continue;
        if (inputs->kind != VALUE_OBJECT)
            return fail(err, ERR_BAD_PARAMETER, "inputs must be an object of curves");
        for (int i = 0; i < inputs->count; i++) {
            struct brush_curve *curve = &brush->curves[brush->curve_count];
            *curve =
                (struct brush_curve){id, (int)mypaint_brush_input_from_cname(inputs->items[i].key)};
            if (!read_curve(&inputs->items[i], curve, err))
                return false;
            brush->curve_count += curve->input >= 0 && curve->input < MYPAINT_BRUSH_INPUTS_COUNT;
        }
    }
    return true;
}

/* No fewer than the settings hold. */
static size_t count_curves(const struct value *settings)
{
    size_t count = 0;
    for (const struct value *setting = settings->items; setting < settings->items + settings->count;
         setting++)
        for (int i = 0; setting->kind == VALUE_OBJECT && i < setting->count; i++)
            count += setting->items[i].kind == VALUE_OBJECT ? (size_t)setting->items[i].count : 0;
    return count;
}

/* Like libmypaint, it passes over the settings and inputs of other versions of MyPaint. */
static bool read_settings(const struct value *settings, struct brush_settings *brush,
                          struct error *err)
{
    brush->curve_count = 0;
    for (int id = 0; id < MYPAINT_BRUSH_SETTINGS_COUNT; id++)
        brush->base[id] = mypaint_brush_setting_info(id)->def;
    for (int i = 0; i < settings->count; i++) {
        const struct value *setting = &settings->items[i];
        int id = (int)mypaint_brush_setting_from_cname(setting->key);
        if (id >= 0 && id < MYPAINT_BRUSH_SETTINGS_COUNT &&
            !read_setting(setting, id, brush, err)) {
            error_add_context(err, setting->key);
            return false;
        }
    }
    return true;
}

struct buffer *brush_read(const struct value *tree, struct buffer_pool *pool, struct error *err)
{
    const struct value *version = member(tree, "version", VALUE_NUMBER);
    const struct value *settings = member(tree, "settings", VALUE_OBJECT);
    if (!version || version->number != FILE_VERSION || !settings) {
        set_error(
            err, ERR_BAD_PARAMETER,
            "brush must be a MyPaint brush, with \"version\": %d and an object of \"settings\"",
            FILE_VERSION);
        return NULL;
    }
    struct buffer *brush = buffer_new(
        pool, sizeof(struct brush_settings) + sizeof(struct brush_curve) * count_curves(settings),
        err);
    if (!brush || read_settings(settings, (struct brush_settings *)brush->data, err))
        return brush;
    error_add_context(err, "brush");
    buffer_release(brush);
    return NULL;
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
