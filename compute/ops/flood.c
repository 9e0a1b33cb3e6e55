#include "compute/paint/layer.h"
#include "compute/paint/region.h"
#include "compute/plan/inspect.h"
#include "compute/plan/mask.h"

struct flood {
    int x, y;
    struct color color;
    double tolerance;
    struct image_ref source;
};

static const struct param params[] = {
    {"x", PARAM_INT, offsetof(struct flood, x), .min = 0, .max = MAX_SIDE - 1,
     .help = "The column of the pixel that it starts from."},
    {"y", PARAM_INT, offsetof(struct flood, y), .min = 0, .max = MAX_SIDE - 1,
     .help = "The row of that pixel."},
    {"color", PARAM_COLOR, offsetof(struct flood, color),
     .help = "It replaces the area, so a transparent one erases."},
    {"tolerance", PARAM_REAL, offsetof(struct flood, tolerance), .preset = "0", .min = 0, .max = 1,
     .help = "How far a channel of the area may be from that of the first pixel."},
    {"source", PARAM_IMAGE, offsetof(struct flood, source), .optional = true,
     .help = "An image of the same size, in which the area is found in place of the picture."},
    {0},
};

static bool find_area(struct plan *plan, const struct flood *args, struct region *region,
                      struct error *err)
{
    struct picture canvas = plan->current, source = canvas;
    if (args->source.name && !plan_open_image(plan, args->source, &source, err))
        return false;
    struct shape own = canvas.step->shape, seen = source.step->shape;
    if (seen.width != own.width || seen.height != own.height)
        return fail(err, ERR_BAD_PARAMETER, "source must be %d x %d like the image, not %d x %d",
                    own.width, own.height, seen.width, seen.height);
    plan->current = source;
    bool found = region_find(plan, args->x, args->y, (float)args->tolerance, region, err);
    plan->current = canvas;
    return found;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct flood *args = op_args;
    struct shape shape = plan_shape(plan);
    if (!shape_holds(shape, args->x, args->y))
        return fail(err, ERR_BAD_PARAMETER, "(%d, %d) lies outside the image, which is %d x %d",
                    args->x, args->y, shape.width, shape.height);
    struct region region;
    if ((!args->source.name && !plan_materialize(plan, err)) ||
        !find_area(plan, args, &region, err))
        return false;
    struct masking masking = {plan_add_source(plan, region.mask, err), plan->current};
    source_release(region.mask);
    struct layer paint = {
        {BLEND_SRC, SOURCE_COLOR, .opacity = 1, .color = pixel_of_color(args->color)}};
    if (!masking.mask || !plan_layer(plan, paint, err))
        return false;
    plan->touched = region.bounds;
    return plan_mask(plan, masking, err);
}

static bool forecast_op(const struct plan *plan, const void *args, struct forecast *forecast)
{
    forecast->bytes += (size_t)forecast->shape.width * (size_t)forecast->shape.height;
    return forecast_materialize(plan, args, forecast);
}

const struct op op_flood = {
    .name = "flood",
    .help = "Fills the connected area of like pixels around a point.",
    .example = "flood(x=20,y=10,color=ffd166,tolerance=0.15)",
    .params = params,
    .args_size = sizeof(struct flood),
    .plan = plan_op,
    .forecast = forecast_op,
};
