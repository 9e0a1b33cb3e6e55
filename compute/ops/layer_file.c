#include "compute/ops/layer_file.h"

#include "compute/plan/build.h"
#include "compute/plan/chain.h"
#include "compute/store/canvas.h"

#define THUMBNAIL_SIDE 256

static bool is_blank(const struct step *step, struct shape stack)
{
    const struct canvas *canvas = step->source ? canvas_of_source(step->source) : NULL;
    return canvas && canvas_is_clear(canvas) &&
           rect_equal(shape_rect(step->shape), shape_rect(stack));
}

static struct resize_axis thumbnail_axis(int side, struct shape shape)
{
    double scale = fmin(1, (double)THUMBNAIL_SIDE / max_int(shape.width, shape.height));
    return (struct resize_axis){max_int(1, (int)lround(side * scale)), 0, side};
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct layer_file *args = op_args;
    struct picture layer;
    if (!plan_open_image(plan, args->source, &layer, err))
        return false;
    if (args->kind == LAYER_FILE_IF_PAINTED && is_blank(layer.step, plan_shape(plan))) {
        plan->answers_image = false;
        plan->reads_no_pixels = true;
        return true;
    }
    if (!plan_keep_profile_valid(plan, 4, err) || !plan_match_profile(plan, &layer, err))
        return false;
    plan->current = layer;
    struct shape shape = plan_shape(plan);
    if (args->kind == LAYER_FILE_THUMBNAIL)
        return plan_thumbnail(plan, thumbnail_axis(shape.width, shape),
                              thumbnail_axis(shape.height, shape), err);
    return plan_convert(plan, shape.type, 4, err);
}

const struct op op_layer_file = {
    .name = "layer",
    .params =
        (const struct param[]){{"source", PARAM_IMAGE, offsetof(struct layer_file, source)}, {0}},
    .args_size = sizeof(struct layer_file),
    .plan = plan_op,
};
