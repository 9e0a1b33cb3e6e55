#include "kernels/maths/convolve.h"
#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

struct convolve {
    struct numbers kernel;
    int width;
    double scale, offset;
};

static const struct param params[] = {
    {"kernel", PARAM_NUMBERS, offsetof(struct convolve, kernel), .min = -1e6, .max = 1e6,
     .help = "The weights, row by row. Both sides are odd and at most 15."},
    {"width", PARAM_INT, offsetof(struct convolve, width), .optional = true, .min = 1,
     .max = CONVOLVE_MAX_SIDE, .odd = true,
     .help = "Weights in a row. Without it the kernel is square."},
    {"scale", PARAM_REAL, offsetof(struct convolve, scale), .preset = "1", .min = -1e6, .max = 1e6,
     .help = "Multiplies the sum."},
    {"offset", PARAM_REAL, offsetof(struct convolve, offset), .preset = "0", .min = -1e6,
     .max = 1e6, .help = "Added last, on a scale where white is 1."},
    {0},
};

static bool find_sides(const struct convolve *args, struct convolve_args *sides, struct error *err)
{
    int count = args->kernel.count;
    int width = args->width != PARAM_UNSET ? args->width : (int)lround(sqrt(count));
    if (args->width == PARAM_UNSET && (count == 0 || width * width != count))
        return fail(err, ERR_BAD_PARAMETER,
                    "kernel has %d numbers, which make no square; give its width", count);
    if (count % width != 0)
        return fail(err, ERR_BAD_PARAMETER,
                    "kernel has %d numbers, which do not fill rows of width %d", count, width);
    *sides = (struct convolve_args){width, count / width};
    if (count % 2 == 0 || max_int(sides->width, sides->height) > CONVOLVE_MAX_SIDE)
        return fail(err, ERR_BAD_PARAMETER,
                    "kernel is %d x %d; its sides must be odd and at most %d", sides->width,
                    sides->height, CONVOLVE_MAX_SIDE);
    return true;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct convolve *args = op_args;
    struct shape shape = plan_shape(plan);
    struct convolve_args sides;
    if (!find_sides(args, &sides, err))
        return false;
    sides.keeps_alpha = plan_has_alpha(plan);
    size_t size = sizeof(float) * args->kernel.count;
    float *weights = plan_alloc(plan, size, err);
    if (!weights || !plan_convert(plan, SAMPLE_F32, shape.channels, err))
        return false;
    for (int i = 0; i < args->kernel.count; i++)
        weights[i] = (float)(args->kernel.items[i] * args->scale);

    struct step step = {plan_shape(plan), .kernel = &kernel_convolve, .args = &sides,
                        .table = {(u8 *)weights, size}};
    struct point_call offset = {{POINT_LINEAR, .v = {1, (float)args->offset}}};
    return plan_apply(plan, step, err) &&
           plan_point(plan, &offset, args->offset != 0, shape.type, shape.channels, err);
}

const struct op op_convolve = {
    .name = "convolve",
    .help = "Correlates the colour with a kernel of your own, with a mirrored border.",
    .example = "convolve(kernel=-2,-1,0,-1,1,1,0,1,2)",
    .params = params,
    .args_size = sizeof(struct convolve),
    .takes_bands = true,
    .plan = plan_op,
};
