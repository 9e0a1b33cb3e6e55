#include "compute/plan/build.h"

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    struct shape shape = plan_shape(plan);
    struct point_call negate = {{POINT_LINEAR, .v = {-1, 1}}};
    return plan_point(plan, &negate, 1, shape.type, shape.channels, err);
}

const struct op op_invert = {
    .name = "invert",
    .help = "Makes the negative. Alpha is kept.",
    .example = "invert",
    .params = (const struct param[]){{0}},
    .takes_bands = true,
    .plan = plan_op,
};
