#include "compute/plan/build.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/unsharp.h"

struct sharpen {
    double sigma, amount;
};

static const struct param params[] = {
    {"sigma", PARAM_REAL, offsetof(struct sharpen, sigma), .preset = "1", .min = 0.1, .max = 100,
     .help = "Standard deviation of the blur, in pixels."},
    {"amount", PARAM_REAL, offsetof(struct sharpen, amount), .preset = "1", .min = 0, .max = 100,
     .help = "How many times the difference is added."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct sharpen *args = op_args;
    const struct step *sharp = plan->current.step;
    if (!plan_gaussian(plan, args->sigma, err))
        return false;
    struct unsharp_args unsharp = {(float)args->amount, plan_has_alpha(plan)};
    struct step step = {sharp->shape, .kernel = &kernel_unsharp, .inputs[1] = plan->current.step,
                        .args = &unsharp};
    plan->current.step = sharp;
    return plan_apply(plan, step, err);
}

const struct op op_sharpen = {
    .name = "sharpen",
    .help = "Unsharp mask: adds the difference between the picture and its Gaussian blur.",
    .example = "sharpen(sigma=2,amount=1.5)",
    .params = params,
    .args_size = sizeof(struct sharpen),
    .takes_bands = true,
    .plan = plan_op,
};
