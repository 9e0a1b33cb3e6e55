#include "compute/plan/build.h"

struct convert {
    int type, channels;
    struct numbers range;
};

static const char *const types[] = {
    [SAMPLE_U8] = "u8", [SAMPLE_U16] = "u16", [SAMPLE_F32] = "f32", NULL};

static const struct param params[] = {
    {"type", PARAM_CHOICE, offsetof(struct convert, type), .optional = true, .choices = types,
     .help = "Full scale stays full scale: 255, 65535 or 1."},
    {"channels", PARAM_INT, offsetof(struct convert, channels), .optional = true, .min = 1,
     .max = 4, .help = "Grey, grey and alpha, RGB or RGBA. Lost alpha is dropped, not flattened."},
    {"range", PARAM_NUMBERS, offsetof(struct convert, range), .optional = true, .min = -1e30,
     .max = 1e30,
     .help = "low,high: the sample values that become 0 and full scale, in every channel."},
    {0},
};

static bool stretch(struct plan *plan, struct numbers range, struct error *err)
{
    if (range.count != 2)
        return fail(err, ERR_BAD_PARAMETER, "range must have 2 numbers, low and high, not %d",
                    range.count);
    double low = range.items[0], high = range.items[1];
    if (fabs(high - low) < 1e-30)
        return fail(err, ERR_BAD_PARAMETER, "range must have different ends, not %g and %g", low,
                    high);
    struct shape shape = plan_shape(plan);
    struct point_call call = {{POINT_RANGE, .type = shape.type, .channels = shape.channels,
                               .v = {(float)low, (float)(1 / (high - low))}}};
    return plan_point(plan, &call, 1, SAMPLE_F32, shape.channels, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct convert *args = op_args;
    struct shape shape = plan_shape(plan);
    if (args->range.count && !stretch(plan, args->range, err))
        return false;
    return plan_convert(plan, args->type != PARAM_UNSET ? args->type : shape.type,
                        args->channels != PARAM_UNSET ? args->channels : shape.channels, err);
}

const struct op op_convert = {
    .name = "convert",
    .help = "Changes the sample type or the number of channels.",
    .example = "convert(type=u16,range=40,200)",
    .params = params,
    .args_size = sizeof(struct convert),
    .takes_bands = true,
    .plan = plan_op,
};
