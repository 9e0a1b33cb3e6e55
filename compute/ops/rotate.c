#include "compute/plan/build.h"
#include "compute/plan/warp.h"

struct rotate {
    double angle;
    struct color color;
};

static const struct param params[] = {
    {"angle", PARAM_REAL, offsetof(struct rotate, angle), .min = -3600, .max = 3600,
     .help = "In degrees."},
    {"color", PARAM_COLOR, offsetof(struct rotate, color), .preset = "transparent",
     .help = "What fills the corners."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct rotate *args = op_args;
    static const enum orientation quarter_turns[] = {ORIENT_KEEP, ORIENT_TURN_RIGHT,
                                                     ORIENT_TURN_HALF, ORIENT_TURN_LEFT};
    if (fmod(args->angle, 90) == 0)
        return plan_orient(plan, quarter_turns[(int)(args->angle / 90) & 3], err);

    struct shape shape = plan_shape(plan);
    double sine = sin(args->angle * M_PI / 180), cosine = cos(args->angle * M_PI / 180);
    /* A side that is whole but for rounding must not gain a pixel. */
    double width = ceil(shape.width * fabs(cosine) + shape.height * fabs(sine) - 1e-6);
    double height = ceil(shape.width * fabs(sine) + shape.height * fabs(cosine) - 1e-6);
    double about_centres[6] = {
        cosine, -sine,  (width - cosine * shape.width + sine * shape.height) / 2,
        sine,   cosine, (height - sine * shape.width - cosine * shape.height) / 2,
    };
    return plan_warp(plan, about_centres, (int)width, (int)height, WARP_BILINEAR, args->color, err);
}

const struct op op_rotate = {
    .name = "rotate",
    .help = "Turns the picture clockwise, on a canvas grown to fit. Quarter turns are exact.",
    .example = "rotate(angle=15)",
    .params = params,
    .args_size = sizeof(struct rotate),
    .takes_bands = true,
    .plan = plan_op,
};
