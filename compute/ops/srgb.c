#include "compute/plan/build.h"

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    return plan_convert_profile(plan, NULL, err);
}

const struct op op_srgb = {
    .name = "srgb",
    .help = "Converts from the carried ICC profile to sRGB, and drops the profile.",
    .example = "srgb",
    .params = (const struct param[]){{0}},
    .plan = plan_op,
};
