#include "compute/plan/build.h"

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    struct shape shape = plan_shape(plan);
    return plan_convert(plan, shape.type, channels_of(false, has_alpha(shape.channels)), err);
}

const struct op op_grayscale = {
    .name = "grayscale",
    .help = "Keeps the luma alone, as a grey image. Alpha is kept.",
    .example = "grayscale",
    .params = (const struct param[]){{0}},
    .plan = plan_op,
};
