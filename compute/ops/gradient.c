#include "compute/paint/layer.h"

/* Shorter than this, the slope would not fit a float. */
#define MIN_LENGTH 1e-20

struct gradient_call {
    double x0, y0, x1, y1;
    struct color from, to;
    int mode;
    bool dither;
};

static const struct param params[] = {
    {"x0", PARAM_REAL, offsetof(struct gradient_call, x0), .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Where it starts, across."},
    {"y0", PARAM_REAL, offsetof(struct gradient_call, y0), .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Where it starts, down."},
    {"x1", PARAM_REAL, offsetof(struct gradient_call, x1), .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Where it ends, across."},
    {"y1", PARAM_REAL, offsetof(struct gradient_call, y1), .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Where it ends, down."},
    {"from", PARAM_COLOR, offsetof(struct gradient_call, from), .preset = "transparent",
     .help = "The colour at the start and before it."},
    {"to", PARAM_COLOR, offsetof(struct gradient_call, to), .preset = "black",
     .help = "The colour at the end and past it."},
    {"mode", PARAM_CHOICE, offsetof(struct gradient_call, mode), .preset = "normal",
     .choices = blend_mode_names, .help = "With src-atop it tints only what is painted."},
    {"dither", PARAM_BOOL, offsetof(struct gradient_call, dither), .preset = "false",
     .help = "Breaks up bands with a fixed pattern."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct gradient_call *args = op_args;
    double dx = args->x1 - args->x0, dy = args->y1 - args->y0, square = dx * dx + dy * dy;
    if (square < MIN_LENGTH * MIN_LENGTH)
        return fail(err, ERR_BAD_PARAMETER,
                    "x0, y0 and x1, y1 are both (%g, %g); the end points must differ", args->x0,
                    args->y0);
    struct gradient line = {anchor_at(args->x0, args->y0), (float)(dx / square),
                            (float)(dy / square), args->dither ? 1.0f / 255 : 0,
                            pixel_of_color(args->to)};
    struct layer layer = {{args->mode, SOURCE_GRADIENT, .opacity = 1,
                           .color = pixel_of_color(args->from), .gradient = line}};
    return plan_layer(plan, layer, err);
}

const struct op op_gradient = {
    .name = "gradient",
    .help = "Lays a linear gradient on the picture.",
    .example = "gradient(x0=0,y0=50,x1=0,y1=160,to=1e1b4b)",
    .params = params,
    .args_size = sizeof(struct gradient_call),
    .plan = plan_op,
};
