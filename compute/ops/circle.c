#include "compute/paint/layer.h"

struct circle {
    double x, y, radius, opacity;
    struct color color;
    struct image_ref pattern;
    int mode;
};

static const struct param params[] = {
    {"x", PARAM_REAL, offsetof(struct circle, x), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the centre."},
    {"y", PARAM_REAL, offsetof(struct circle, y), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the centre."},
    {"radius", PARAM_REAL, offsetof(struct circle, radius), .min = 0, .max = MAX_COORDINATE,
     .help = "In pixels."},
    {"color", PARAM_COLOR, offsetof(struct circle, color), .preset = "black",
     .help = "Of the disc."},
    {"pattern", PARAM_IMAGE, offsetof(struct circle, pattern), .optional = true,
     .help = "An image, repeated from the origin, in place of the colour."},
    {"mode", PARAM_CHOICE, offsetof(struct circle, mode), .preset = "normal",
     .choices = blend_mode_names, .help = "In any mode, only the pixels that it covers change."},
    {"opacity", PARAM_REAL, offsetof(struct circle, opacity), .preset = "1", .min = 0, .max = 1,
     .help = "Scales the alpha of the colour or pattern."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct circle *args = op_args;
    struct layer layer = {{args->mode, args->pattern.name ? SOURCE_PATTERN : SOURCE_COLOR,
                           .round = ROUND_INSIDE, .opacity = (float)args->opacity,
                           .color = pixel_of_color(args->color),
                           .disc = disc_at(args->x, args->y, args->radius)}};
    return plan_open_optional(plan, args->pattern, &layer.picture, err) &&
           plan_layer(plan, layer, err);
}

const struct op op_circle = {
    .name = "circle",
    .help = "Lays an antialiased disc of a colour or a pattern.",
    .example = "circle(x=120,y=80,radius=56,color=ffd166,mode=overlay)",
    .params = params,
    .args_size = sizeof(struct circle),
    .plan = plan_op,
};
