#include "compute/ops/blend.h"

#include "compute/paint/layer.h"
#include "compute/plan/gravity.h"

static const struct param params[] = {
    {"source", PARAM_IMAGE, offsetof(struct blend, source),
     .help = "The image to lay on. In JSON it may be a layer group, {\"image\",\"ops\"}."},
    {"mode", PARAM_CHOICE, offsetof(struct blend, mode), .preset = "normal",
     .choices = blend_mode_names, .help = "How it combines with what lies under it."},
    {"opacity", PARAM_REAL, offsetof(struct blend, opacity), .preset = "1", .min = 0, .max = 1,
     .help = "Scales the source's alpha."},
    {"gravity", PARAM_CHOICE, offsetof(struct blend, gravity), .preset = "northwest",
     .choices = compass_names, .help = "The corner or edge that the source is set against."},
    {"x", PARAM_INT, offsetof(struct blend, x), .preset = "0", .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Pixels inward from that edge; rightward from the middle."},
    {"y", PARAM_INT, offsetof(struct blend, y), .preset = "0", .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Pixels inward from that edge; downward from the middle."},
    {"mask", PARAM_IMAGE, offsetof(struct blend, mask), .optional = true,
     .help = "An image, placed like the source, whose luma times alpha scales the source's alpha."},
    {"scale", PARAM_REAL, offsetof(struct blend, scale), .optional = true, .min = 1e-5, .max = 10,
     .help = "Resizes the source to this share of the picture's width."},
    {"tile", PARAM_BOOL, offsetof(struct blend, tile), .preset = "false",
     .help = "Repeats the source in all directions from its place."},
    {0},
};

static bool rescale(struct plan *plan, struct picture *picture, double factor, struct error *err)
{
    if (!picture->step)
        return true;
    struct shape shape = picture->step->shape;
    double width = fmax(1, round(shape.width * factor));
    double height = fmax(1, round(shape.height * factor));
    struct picture backdrop = plan->current;
    plan->current = *picture;
    bool ok = check_image_size("the scaled source", width, height, plan->env.max_pixels, err) &&
              plan_resize(plan, (struct resize_axis){(int)width, 0, shape.width},
                          (struct resize_axis){(int)height, 0, shape.height}, FILTER_LANCZOS3, err);
    *picture = plan->current;
    plan->current = backdrop;
    return ok;
}

static void place(const struct blend *args, struct shape canvas, struct picture picture, i32 *x,
                  i32 *y)
{
    struct shape shape = picture.step->shape;
    struct rect at =
        compass_place(args->gravity, canvas, shape.width, shape.height, args->x, args->y);
    *x = at.x;
    *y = at.y;
}

/* A mask does not repeat, so it goes into the alpha of the source, which does. */
static bool merge_mask(struct plan *plan, struct layer *layer, struct error *err)
{
    struct layer stencil = {{BLEND_DST_IN, SOURCE_COLOR, .opacity = 1,
                             .mask_x = layer->args.mask_x - layer->args.picture_x,
                             .mask_y = layer->args.mask_y - layer->args.picture_y,
                             .color = {.a = 1}},
                            .mask = layer->mask};
    struct picture backdrop = plan->current;
    plan->current = layer->picture;
    bool ok = plan_layer(plan, stencil, err);
    layer->picture = plan->current;
    layer->mask = (struct picture){0};
    plan->current = backdrop;
    return ok;
}

/* The place, at most 0, of an earlier repeat. */
static int first_repeat(int place, int period)
{
    return (place % period - period) % period;
}

static bool repeat(struct plan *plan, struct layer *layer, struct error *err)
{
    if (layer->mask.step && !merge_mask(plan, layer, err))
        return false;
    struct shape shape = layer->picture.step->shape;
    layer->args.source = SOURCE_PATTERN;
    layer->args.picture_x = first_repeat(layer->args.picture_x, shape.width);
    layer->args.picture_y = first_repeat(layer->args.picture_y, shape.height);
    return true;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct blend *args = op_args;
    struct shape canvas = plan_shape(plan);
    struct layer layer = {{args->mode, SOURCE_PICTURE, .opacity = (float)args->opacity}};
    if (!plan_open_image(plan, args->source, &layer.picture, err) ||
        !plan_open_optional(plan, args->mask, &layer.mask, err))
        return false;
    if (!isnan(args->scale)) {
        double factor =
            fmax(1, round(args->scale * canvas.width)) / layer.picture.step->shape.width;
        if (!rescale(plan, &layer.picture, factor, err) || !rescale(plan, &layer.mask, factor, err))
            return false;
    }
    place(args, canvas, layer.picture, &layer.args.picture_x, &layer.args.picture_y);
    if (layer.mask.step)
        place(args, canvas, layer.mask, &layer.args.mask_x, &layer.args.mask_y);
    return (!args->tile || repeat(plan, &layer, err)) && plan_layer(plan, layer, err);
}

const struct op op_blend = {
    .name = "blend",
    .help = "Lays another image on this one.",
    .example = "blend(source=logo,gravity=southeast,x=12,y=12,opacity=0.9)",
    .params = params,
    .args_size = sizeof(struct blend),
    .plan = plan_op,
};
