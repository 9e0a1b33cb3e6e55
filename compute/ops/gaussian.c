#include "compute/plan/build.h"

struct gaussian {
    double sigma;
};

static const struct param params[] = {
    {"sigma", PARAM_REAL, offsetof(struct gaussian, sigma), .preset = "1", .min = 0.1, .max = 100,
     .help = "Standard deviation of the blur, in pixels."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct gaussian *args = op_args;
    return plan_gaussian(plan, args->sigma, err);
}

const struct op op_gaussian = {
    .name = "gaussian",
    .help = "Gaussian blur, out to three standard deviations, with a mirrored border.",
    .example = "gaussian(sigma=3)",
    .params = params,
    .args_size = sizeof(struct gaussian),
    .takes_bands = true,
    .plan = plan_op,
};
