#include "kernels/maths/median.h"
#include "compute/plan/plan.h"
#include "kernels/host/kernels.h"

static const struct param params[] = {
    {"radius", PARAM_INT, offsetof(struct median_args, radius), .preset = "1", .min = 1,
     .max = WINDOW_MAX_RADIUS, .help = "Pixels on each side of the centre."},
    {0},
};

static bool plan_op(struct plan *plan, const void *args, struct error *err)
{
    return plan_apply(plan, (struct step){plan_shape(plan), .kernel = &kernel_median, .args = args},
                      err);
}

const struct op op_median = {
    .name = "median",
    .help = "The middle value of a square window, in each channel. It removes specks and keeps "
            "edges sharp.",
    .example = "median(radius=3)",
    .params = params,
    .args_size = sizeof(struct median_args),
    .takes_bands = true,
    .plan = plan_op,
};
