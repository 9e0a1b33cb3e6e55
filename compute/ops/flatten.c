#include "compute/plan/build.h"

struct flatten {
    struct color color;
};

static const struct param params[] = {
    {"color", PARAM_COLOR, offsetof(struct flatten, color), .preset = "white",
     .help = "What lies underneath. Its own alpha is ignored."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct flatten *args = op_args;
    return plan_flatten(plan, args->color, err);
}

const struct op op_flatten = {
    .name = "flatten",
    .help = "Lays the picture over a colour and removes its alpha.",
    .example = "flatten(color=ffd166)",
    .params = params,
    .args_size = sizeof(struct flatten),
    .takes_bands = true,
    .plan = plan_op,
};
