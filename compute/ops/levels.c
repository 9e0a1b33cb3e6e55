#include "compute/plan/build.h"
#include "compute/plan/statistics.h"

struct levels {
    double clip;
};

static const struct param params[] = {
    {"clip", PARAM_REAL, offsetof(struct levels, clip), .preset = "0.005", .min = 0, .max = 0.49,
     .help = "The share of the samples that is lost in black, and likewise in white."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct levels *args = op_args;
    float range[2];
    if (!plan_materialize(plan, err) || !plan_find_range(plan, args->clip, range, err))
        return false;
    if (range[0] == range[1])
        return true;
    struct shape shape = plan_shape(plan);
    /* Floats are first scaled if the width or its inverse might overflow. That is exact. */
    double width = (double)range[1] - range[0];
    float gain = width > 0x1p100 ? 0x1p-32f : width < 0x1p-100 ? 0x1p32f : 1;
    struct point_call calls[] = {
        {{POINT_LINEAR, .v = {gain, 0}}},
        {{POINT_RANGE, .type = shape.type, .channels = 1,
          .v = {gain * range[0], (float)(1 / (gain * width))}}},
    };
    int first = gain == 1;
    return plan_point(plan, calls + first, COUNT_OF(calls) - first, shape.type, shape.channels,
                      err);
}

const struct op op_levels = {
    .name = "levels",
    .help = "Stretches the picture's own range to full scale, alike in all colour channels. A flat "
            "picture stays as it is.",
    .example = "levels(clip=0.05)",
    .params = params,
    .args_size = sizeof(struct levels),
    .takes_bands = true,
    .plan = plan_op,
    .forecast = forecast_materialize,
};
