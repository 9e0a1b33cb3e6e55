#include "api/parse/myb.h"

#include <math.h>
#include <stdio.h>

#include "api/parse/json_reader.h"
#include "compute/paint/brush.h"

#define MAX_CURVE_VALUE 1e6
#define FILE_VERSION 3
#define MAX_NAME 64

bool myb_check(struct span *text, struct error *err)
{
    *text = span_trim(*text);
    if (text->length > MAX_BRUSH_BYTES)
        return fail(err, ERR_TOO_LARGE, "a brush is at most %zu KiB", MAX_BRUSH_BYTES / KIB);
    if (span_is_utf16(*text))
        return fail(err, ERR_BAD_PARAMETER, "the brush is UTF-16 text; save it as UTF-8");
    if (span_first(*text) != '{')
        return fail(err, ERR_BAD_PARAMETER,
                    "a brush is a JSON object: a MyPaint .myb of version 3");
    if (json_check(*text, err))
        return true;
    err->code = ERR_BAD_PARAMETER;
    return false;
}

/* Empty if there is none, or if `json` is no object. As in MyPaint, letter case counts. */
static struct span member(struct span json, const char *key)
{
    if (span_first(json) == '{')
        for (struct json_walk walk = json_walk(json); json_next(&walk);)
            if (span_is_exactly(walk.key, key))
                return walk.value;
    return span_of("");
}

static bool read_point(struct span pair, float point[2])
{
    if (span_first(pair) != '[')
        return false;
    int count = 0;
    for (struct json_walk walk = json_walk(pair); json_next(&walk); count++) {
        double number;
        if (count == 2 || !span_to_number(walk.value, &number) || fabs(number) > MAX_CURVE_VALUE)
            return false;
        point[count] = (float)number;
    }
    return count == 2;
}

static bool read_curve(const char *input, struct span list, struct brush_curve *curve,
                       struct error *err)
{
    curve->count = span_first(list) == '[' ? json_count(list) : -1;
    if (curve->count < 0 || curve->count == 1 || curve->count > MAX_CURVE_POINTS)
        return fail(err, ERR_BAD_PARAMETER, "the curve of %s must be a list of 2 to %d points",
                    input, MAX_CURVE_POINTS);
    struct json_walk walk = json_walk(list);
    for (int i = 0; json_next(&walk); i++) {
        if (!read_point(walk.value, curve->points[i]))
            return fail(err, ERR_BAD_PARAMETER,
                        "point %d of the curve of %s must be [x, y], each from %.0f to %.0f", i,
                        input, -MAX_CURVE_VALUE, MAX_CURVE_VALUE);
        if (i && curve->points[i][0] < curve->points[i - 1][0])
            return fail(err, ERR_BAD_PARAMETER, "x falls at point %d of the curve of %s", i, input);
    }
    return true;
}

static bool read_curves(struct span inputs, int id, struct brush_settings *brush, struct error *err)
{
    if (span_first(inputs) != '{')
        return fail(err, ERR_BAD_PARAMETER, "inputs must be an object of curves");
    for (struct json_walk walk = json_walk(inputs); json_next(&walk);) {
        char name[MAX_NAME];
        snprintf(name, sizeof name, "%.*s", SHOWN(walk.key));
        struct brush_curve *curve = &brush->curves[brush->curve_count];
        *curve = (struct brush_curve){id, (int)mypaint_brush_input_from_cname(name)};
        if (!read_curve(name, walk.value, curve, err))
            return false;
        brush->curve_count += curve->input >= 0 && curve->input < MYPAINT_BRUSH_INPUTS_COUNT;
    }
    return true;
}

static bool is_spacing(int id)
{
    return id == MYPAINT_BRUSH_SETTING_DABS_PER_ACTUAL_RADIUS ||
           id == MYPAINT_BRUSH_SETTING_DABS_PER_BASIC_RADIUS ||
           id == MYPAINT_BRUSH_SETTING_DABS_PER_SECOND;
}

static bool read_setting(struct span setting, int id, struct brush_settings *brush,
                         struct error *err)
{
    double base;
    if (!span_to_number(member(setting, "base_value"), &base))
        return fail(err, ERR_BAD_PARAMETER, "it must be an object with a number as base_value");
    /* Published brushes stray a little from the range of MyPaint's slider. */
    const MyPaintBrushSettingInfo *info = mypaint_brush_setting_info(id);
    double width = info->max - info->min;
    double least = is_spacing(id) ? 0 : info->min - width, most = info->max + width;
    if (base < least || base > most)
        return fail(err, ERR_BAD_PARAMETER, "base_value must be %g to %g, not %g", least, most,
                    base);
    brush->base[id] = (float)base;
    struct span inputs = member(setting, "inputs");
    return !inputs.length || read_curves(inputs, id, brush, err);
}

/* Like libmypaint, it passes over the settings and inputs of other versions of MyPaint. */
static bool read_settings(struct span settings, struct brush_settings *brush, struct error *err)
{
    for (int id = 0; id < MYPAINT_BRUSH_SETTINGS_COUNT; id++)
        brush->base[id] = mypaint_brush_setting_info(id)->def;
    for (struct json_walk walk = json_walk(settings); json_next(&walk);) {
        char name[MAX_NAME];
        snprintf(name, sizeof name, "%.*s", SHOWN(walk.key));
        int id = (int)mypaint_brush_setting_from_cname(name);
        if (id >= 0 && id < MYPAINT_BRUSH_SETTINGS_COUNT &&
            !read_setting(walk.value, id, brush, err)) {
            error_add_context(err, name);
            return false;
        }
    }
    return true;
}

/* No fewer than read_settings() fills in. */
static int count_curves(struct span settings)
{
    int count = 0;
    for (struct json_walk walk = json_walk(settings); json_next(&walk);) {
        struct span inputs = member(walk.value, "inputs");
        count += span_first(inputs) == '{' ? json_count(inputs) : 0;
    }
    return count;
}

const struct brush_settings *myb_read(struct parser *parser, struct span json, struct error *err)
{
    struct span settings = member(json, "settings");
    double version;
    if (!span_to_number(member(json, "version"), &version) || version != FILE_VERSION ||
        span_first(settings) != '{') {
        set_error(
            err, ERR_BAD_PARAMETER,
            "brush must be a MyPaint brush, with \"version\": %d and an object of \"settings\"",
            FILE_VERSION);
        return NULL;
    }
    struct brush_settings *brush =
        parser_allocate(parser, brush_bytes(count_curves(settings)), err);
    if (!brush || read_settings(settings, brush, err))
        return brush;
    error_add_context(err, "brush");
    return NULL;
}
