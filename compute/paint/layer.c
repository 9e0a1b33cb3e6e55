#include "compute/paint/layer.h"

#include "kernels/host/painting.h"

const char *const blend_mode_names[] = {
    [BLEND_NORMAL] = "normal",
    [BLEND_MULTIPLY] = "multiply",
    [BLEND_SCREEN] = "screen",
    [BLEND_COLOR_DODGE] = "color-dodge",
    [BLEND_COLOR_BURN] = "color-burn",
    [BLEND_OVERLAY] = "overlay",
    [BLEND_DARKEN] = "darken",
    [BLEND_LIGHTEN] = "lighten",
    [BLEND_HARD_LIGHT] = "hard-light",
    [BLEND_SOFT_LIGHT] = "soft-light",
    [BLEND_DIFFERENCE] = "difference",
    [BLEND_EXCLUSION] = "exclusion",
    [BLEND_HUE] = "hue",
    [BLEND_SATURATION] = "saturation",
    [BLEND_COLOR] = "color",
    [BLEND_LUMINOSITY] = "luminosity",
    [BLEND_SRC] = "src",
    [BLEND_DST_IN] = "dst-in",
    [BLEND_DST_OUT] = "dst-out",
    [BLEND_SRC_ATOP] = "src-atop",
    [BLEND_DST_ATOP] = "dst-atop",
    [BLEND_MODE_COUNT] = NULL,
};

struct anchor anchor_at(double x, double y)
{
    return (struct anchor){(i32)floor(x), (i32)floor(y), (float)(floor(x) + 0.5 - x),
                           (float)(floor(y) + 0.5 - y)};
}

struct disc disc_at(double x, double y, double radius)
{
    struct anchor centre = anchor_at(x, y);
    double whole = floor(radius), dx = centre.to_centre_x, dy = centre.to_centre_y;
    return (struct disc){centre, (float)radius, (i32)whole,
                         (float)(radius * radius - whole * whole - dx * dx - dy * dy)};
}

bool plan_open_optional(struct plan *plan, struct image_ref ref, struct picture *picture,
                        struct error *err)
{
    *picture = (struct picture){0};
    return !ref.name || plan_open_image(plan, ref, picture, err);
}

bool plan_add_optional(struct plan *plan, struct source *source, const struct step **step,
                       struct error *err)
{
    *step = source ? plan_add_source(plan, source, err) : NULL;
    return *step || !source;
}

static struct rect placed(struct picture picture, int x, int y)
{
    return make_rect(x, y, picture.step->shape.width, picture.step->shape.height);
}

static struct rect area_of(const struct layer *layer, struct rect area)
{
    const struct composite_args *args = &layer->args;
    if (args->source == SOURCE_PICTURE)
        area = rect_intersect(area, placed(layer->picture, args->picture_x, args->picture_y));
    if (args->masked)
        area = rect_intersect(area, placed(layer->mask, args->mask_x, args->mask_y));
    if (args->round == ROUND_OUTSIDE)
        area = rect_intersect(area, args->area);
    if (args->round == ROUND_INSIDE) {
        int reach = (int)ceilf(args->disc.radius);
        struct rect centre = {args->disc.centre.x, args->disc.centre.y, 1, 1};
        area = rect_intersect(area, rect_grow(centre, reach, reach));
    }
    return area;
}

static bool shows_source_color(int mode)
{
    return mode != BLEND_DST_IN && mode != BLEND_DST_OUT;
}

static bool is_colorful(const struct layer *layer)
{
    if (layer->picture.step)
        return has_color(layer->picture.step->shape.channels);
    struct pixel start = layer->args.color, end = layer->args.gradient.end_color;
    return (start.a > 0 && !pixel_is_grey(start)) || (end.a > 0 && !pixel_is_grey(end));
}

static bool is_opaque(const struct layer *layer)
{
    const struct composite_args *args = &layer->args;
    if (args->opacity < 1 || args->masked)
        return false;
    if (layer->picture.step)
        return !has_alpha(layer->picture.step->shape.channels);
    return args->color.a == 1 &&
           (args->source != SOURCE_GRADIENT || args->gradient.end_color.a == 1);
}

static int channels_under(const struct layer *layer, struct shape shape)
{
    const struct composite_args *args = &layer->args;
    bool opens = args->mode == BLEND_DST_OUT || (blend_clears(args->mode) && !is_opaque(layer)) ||
                 (args->clears && !rect_equal(args->area, shape_rect(shape)));
    bool tints = shows_source_color(args->mode) && is_colorful(layer);
    return channels_of(has_color(shape.channels) || tints, has_alpha(shape.channels) || opens);
}

bool plan_layer(struct plan *plan, struct layer layer, struct error *err)
{
    struct composite_args *args = &layer.args;
    struct shape shape = plan_shape(plan);
    args->masked = layer.mask.step != NULL;
    args->clears = blend_clears(args->mode) && !args->round;
    args->area = area_of(&layer, shape_rect(shape));
    plan->touched = args->clears ? shape_rect(shape) : args->area;

    if (!plan_convert(plan, shape.type, channels_under(&layer, shape), err))
        return false;
    if (layer.picture.step && shows_source_color(args->mode) &&
        !plan_match_profile(plan, &layer.picture, err))
        return false;
    struct step step = {plan_shape(plan), .kernel = &kernel_composite, .args = args};
    step.inputs[COMPOSITE_PICTURE] = layer.picture.step;
    step.inputs[COMPOSITE_MASK] = layer.mask.step;
    return rect_is_empty(plan->touched) || plan_apply(plan, step, err);
}
