#include "compute/plan/build.h"

struct adjust {
    double brightness, contrast, saturation, gamma;
};

static const struct param params[] = {
    {"brightness", PARAM_REAL, offsetof(struct adjust, brightness), .preset = "1", .min = 0,
     .max = 100, .help = "Multiplies the colour."},
    {"contrast", PARAM_REAL, offsetof(struct adjust, contrast), .preset = "1", .min = 0, .max = 100,
     .help = "Multiplies its distance from middle grey."},
    {"saturation", PARAM_REAL, offsetof(struct adjust, saturation), .preset = "1", .min = 0,
     .max = 100, .help = "0 gives grey; above 1, stronger colour."},
    {"gamma", PARAM_REAL, offsetof(struct adjust, gamma), .preset = "1", .min = 0.01, .max = 100,
     .help = "Above 1 lightens the middle tones."},
    {0},
};

static struct point_call linear(double gain, double offset)
{
    return (struct point_call){{POINT_LINEAR, .v = {(float)gain, (float)offset}}};
}

static struct point_call saturate(double saturation)
{
    static const double css_luma[3] = {0.213, 0.715, 0.072};
    struct point_call call = {{POINT_MATRIX}};
    for (int i = 0; i < 9; i++)
        call.stage.v[i] = (float)((1 - saturation) * css_luma[i % 3] + (i % 4 ? 0 : saturation));
    return call;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct adjust *args = op_args;
    struct shape shape = plan_shape(plan);
    struct point_call clamp = {{POINT_CLAMP}}, calls[7] = {linear(args->brightness, 0), clamp};
    int count = 2;
    if (args->contrast != 1) {
        calls[count++] = linear(args->contrast, (1 - args->contrast) / 2);
        calls[count++] = clamp;
    }
    if (args->saturation != 1 && has_color(shape.channels) && !plan_has_bands(plan)) {
        calls[count++] = saturate(args->saturation);
        calls[count++] = clamp;
    }
    if (args->gamma != 1)
        calls[count++] = (struct point_call){{POINT_POWER, .v = {(float)(1 / args->gamma)}}};
    return plan_point(plan, calls, count, shape.type, shape.channels, err);
}

const struct op op_adjust = {
    .name = "adjust",
    .help =
        "Brightness, contrast and saturation as CSS filters have them, then gamma, in that order.",
    .example = "adjust(contrast=1.3,saturation=1.6)",
    .params = params,
    .args_size = sizeof(struct adjust),
    .takes_bands = true,
    .plan = plan_op,
};
