#include "compute/plan/build.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/box.h"

struct blur {
    int radius;
};

static const struct param params[] = {
    {"radius", PARAM_INT, offsetof(struct blur, radius), .preset = "1", .min = 1, .max = 255,
     .help = "Pixels on each side of the centre."},
    {0},
};

/* A float running sum would depend on where its strip starts, so each window is added up. */
static bool blur_floats(struct plan *plan, int radius, struct error *err)
{
    struct pool_axis window = {.size = 2 * radius + 1, .step = 1, .offset = -radius};
    return plan_premultiply(plan, err) && plan_pool(plan, window, window, POOL_MEAN, err) &&
           plan_unpremultiply(plan, SAMPLE_F32, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct blur *args = op_args;
    struct shape shape = plan_shape(plan);
    if (shape.type == SAMPLE_F32)
        return blur_floats(plan, args->radius, err);

    double side = 2 * args->radius + 1, full = full_scale(shape.type);
    double greatest_term = has_alpha(shape.channels) ? full * full : full;
    /* Rounding adds up to half the divisor. */
    struct box_args box = {args->radius, side * side * (greatest_term + full) >= 0x1p31};
    return plan_apply(plan, (struct step){shape, .kernel = &kernel_box, .args = &box}, err);
}

const struct op op_blur = {
    .name = "blur",
    .help = "Box blur: the mean of the pixels of a square window that lie inside the image.",
    .example = "blur(radius=4)",
    .params = params,
    .args_size = sizeof(struct blur),
    .plan = plan_op,
};
