#include "compute/plan/build.h"

struct flip {
    int axis;
};

enum { AXIS_X, AXIS_Y };

static const char *const axes[] = {[AXIS_X] = "x", [AXIS_Y] = "y", NULL};

static const struct param params[] = {
    {"axis", PARAM_CHOICE, offsetof(struct flip, axis), .preset = "x", .choices = axes,
     .help = "x swaps left and right, y top and bottom."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct flip *args = op_args;
    return plan_orient(plan, args->axis == AXIS_X ? ORIENT_FLIP_X : ORIENT_FLIP_Y, err);
}

const struct op op_flip = {
    .name = "flip",
    .help = "Mirrors the picture.",
    .example = "flip(axis=x)",
    .params = params,
    .args_size = sizeof(struct flip),
    .takes_bands = true,
    .plan = plan_op,
};
