#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

static bool apply_gather(struct plan *plan, const struct gather_args *args, int width, int height,
                         struct error *err)
{
    struct shape shape = shape_of_part(plan_shape(plan), make_rect(0, 0, width, height));
    return plan_apply(plan, (struct step){shape, .kernel = &kernel_gather, .args = args}, err);
}

bool plan_cut(struct plan *plan, struct rect rect, struct color fill, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (rect_equal(rect, shape_rect(shape)))
        return true;
    plan_add_transform(plan, transform_window(rect.x, rect.y, 1, 1));
    struct gather_args args = {rect.x, rect.y, 1, 1};
    float samples[4] = {fill.red, fill.green, fill.blue, fill.blue};
    if (plan_has_alpha(plan))
        samples[shape.channels - 1] = fill.alpha;
    for (int c = 0; c < 4; c++)
        args.fill[c] = shape.type == SAMPLE_F32 ? float_bits(samples[c])
                                                : (u32)unit_to_level(samples[c], shape.type);
    return apply_gather(plan, &args, rect.width, rect.height, err);
}

bool plan_pad(struct plan *plan, struct rect rect, struct color fill, struct error *err)
{
    struct shape shape = plan_shape(plan);
    return rect_equal(rect, shape_rect(shape)) ||
           (plan_convert(plan, shape.type, plan_channels_with(plan, &fill), err) &&
            plan_cut(plan, rect, fill, err));
}

struct gather_args orientation_gather(enum orientation orientation, struct shape shape)
{
    bool from_right = orientation == ORIENT_FLIP_X || orientation == ORIENT_TURN_HALF ||
                      orientation == ORIENT_TRANSVERSE || orientation == ORIENT_TURN_LEFT;
    bool from_bottom = orientation == ORIENT_FLIP_Y || orientation == ORIENT_TURN_HALF ||
                       orientation == ORIENT_TRANSVERSE || orientation == ORIENT_TURN_RIGHT;
    return (struct gather_args){
        .x0 = from_right ? shape.width - 1 : 0,
        .y0 = from_bottom ? shape.height - 1 : 0,
        .x_step = from_right ? -1 : 1,
        .y_step = from_bottom ? -1 : 1,
        .transposed = orientation >= ORIENT_TRANSPOSE,
    };
}

bool plan_orient(struct plan *plan, enum orientation orientation, struct error *err)
{
    if (orientation <= ORIENT_KEEP)
        return true;
    struct shape shape = plan_shape(plan);
    struct gather_args args = orientation_gather(orientation, shape);
    plan_add_transform(plan, transform_window(args.x_step < 0 ? shape.width : 0,
                                              args.y_step < 0 ? shape.height : 0, args.x_step,
                                              args.y_step));
    if (args.transposed) {
        plan_add_transform(plan, (struct transform){.xy = 1, .yx = 1});
        plan->resolution = resolution_transposed(plan->resolution);
    }
    return apply_gather(plan, &args, args.transposed ? shape.height : shape.width,
                        args.transposed ? shape.width : shape.height, err);
}
