#include "compute/plan/build.h"

struct threshold {
    double level;
};

static const struct param params[] = {
    {"level", PARAM_REAL, offsetof(struct threshold, level), .preset = "0.5", .min = 0, .max = 1,
     .help = "On a scale where white is 1."},
    {0},
};

/* `level` as a float that rounding cannot put on the wrong side of any grey of an integer type. */
static float cut_for(double level, int type)
{
    if (type == SAMPLE_F32)
        return (float)level;
    double full = full_scale(type);
    int first_white = (int)lround(level * full);
    first_white += first_white / full < level;
    float above_last_black = nextafterf(level_to_unit(first_white - 1, type), 2);
    return min_float(max_float((float)level, above_last_black), level_to_unit(first_white, type));
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct threshold *args = op_args;
    struct shape shape = plan_shape(plan);
    int channels = channels_of(false, has_alpha(shape.channels));
    struct point_call cut = {{POINT_THRESHOLD, .v = {cut_for(args->level, shape.type)}}};
    return plan_keep_profile_valid(plan, channels, err) &&
           plan_point(plan, &cut, 1, shape.type, channels, err);
}

const struct op op_threshold = {
    .name = "threshold",
    .help =
        "White where the luma reaches a level and black elsewhere, as a grey image. Alpha is kept.",
    .example = "threshold(level=0.5)",
    .params = params,
    .args_size = sizeof(struct threshold),
    .plan = plan_op,
};
