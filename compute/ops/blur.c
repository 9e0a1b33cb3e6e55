#include "compute/plan/blur.h"

struct blur {
    int radius;
};

static const struct param params[] = {
    {"radius", PARAM_INT, offsetof(struct blur, radius), .preset = "1", .min = 1, .max = 255,
     .help = "Pixels on each side of the centre."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct blur *args = op_args;
    return plan_blur(plan, args->radius, err);
}

const struct op op_blur = {
    .name = "blur",
    .help = "Box blur: the mean of the pixels of a square window that lie inside the image.",
    .example = "blur(radius=4)",
    .params = params,
    .args_size = sizeof(struct blur),
    .takes_bands = true,
    .plan = plan_op,
};
