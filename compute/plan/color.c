#include "compute/color/profile.h"
#include "compute/plan/build.h"

bool plan_convert_profile(struct plan *plan, struct buffer *to, struct error *err)
{
    /* Bands have no colours to convert. */
    if (plan_has_bands(plan))
        plan->current.profile = to;
    struct profile_transform transform;
    if (!profile_transform(buffer_bytes(plan->current.profile), buffer_bytes(to), &plan->arena,
                           &transform, err))
        return false;
    plan->current.profile = to;
    if (transform.kind == TRANSFORM_NONE)
        return true;

    struct point_call calls[3] = {{{POINT_GRID, .points = PROFILE_GRID_POINTS}, transform.grid}};
    if (transform.kind == TRANSFORM_MATRIX) {
        struct point_stage curves = {POINT_CURVES, .points = PROFILE_CURVE_POINTS};
        calls[0] = (struct point_call){curves, transform.to_linear};
        calls[1].stage.op = POINT_MATRIX;
        memcpy(calls[1].stage.v, transform.matrix, sizeof transform.matrix);
        calls[2] = (struct point_call){curves, transform.from_linear};
        calls[2].stage.v[0] = 1;
    }
    struct shape shape = plan_shape(plan);
    bool color = to ? profile_fits(buffer_bytes(to), 3) : has_color(shape.channels);
    return plan_point(plan, calls, transform.kind == TRANSFORM_MATRIX ? 3 : 1, shape.type,
                      channels_of(color, has_alpha(shape.channels)), err);
}

bool plan_match_profile(struct plan *plan, struct picture *picture, struct error *err)
{
    struct picture backdrop = plan->current;
    plan->current = *picture;
    bool ok = plan_convert_profile(plan, backdrop.profile, err);
    *picture = plan->current;
    plan->current = backdrop;
    return ok;
}

bool plan_keep_profile_valid(struct plan *plan, int channels, struct error *err)
{
    return profile_fits(buffer_bytes(plan->current.profile), channels) ||
           plan_convert_profile(plan, NULL, err);
}

bool plan_convert(struct plan *plan, int type, int channels, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (shape.type == type && shape.channels == channels)
        return true;
    if (plan_has_bands(plan) && channels != shape.channels)
        return plan_keep_bands(plan, channels, err) && plan_convert(plan, type, channels, err);
    bool loses_color = has_color(shape.channels) && !has_color(channels);
    return plan_keep_profile_valid(plan, channels, err) &&
           plan_point(plan, &(struct point_call){{POINT_LUMA}}, loses_color, type, channels, err);
}

static bool change_weighting(struct plan *plan, enum point_op op, int type, struct error *err)
{
    int channels = plan_shape(plan).channels;
    if (!plan_has_alpha(plan))
        return plan_convert(plan, type, channels, err);
    return plan_point(plan, &(struct point_call){{op, .type = type}}, 1, type, channels, err);
}

bool plan_premultiply(struct plan *plan, struct error *err)
{
    return change_weighting(plan, POINT_PREMULTIPLY, SAMPLE_F32, err);
}

bool plan_unpremultiply(struct plan *plan, int type, struct error *err)
{
    return change_weighting(plan, POINT_UNPREMULTIPLY, type, err);
}

int channels_with(int channels, struct color color)
{
    return channels_of(has_color(channels) || (color.alpha > 0 && !color_is_grey(color)),
                       has_alpha(channels) || color.alpha < 1);
}

int plan_channels_with(const struct plan *plan, struct color *fill)
{
    if (plan_has_bands(plan)) {
        float grey = luma(make_pixel(fill->red, fill->green, fill->blue, 1));
        *fill = (struct color){grey, grey, grey, 1};
        return plan_shape(plan).channels;
    }
    if (plan->env.all_bands)
        fill->alpha = 1;
    return channels_with(plan_shape(plan).channels, *fill);
}

bool plan_flatten(struct plan *plan, struct color under, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (!plan_has_alpha(plan))
        return true;
    int channels = channels_of(has_color(shape.channels) || !color_is_grey(under), false);
    struct point_call flatten = {{POINT_FLATTEN, .v = {under.red, under.green, under.blue}}};
    return plan_keep_profile_valid(plan, channels, err) &&
           plan_point(plan, &flatten, 1, shape.type, channels, err);
}
