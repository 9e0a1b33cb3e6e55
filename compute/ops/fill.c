#include "compute/paint/layer.h"

struct fill {
    struct color color;
    int mode;
    double opacity;
    struct image_ref mask;
};

static const struct param params[] = {
    {"color", PARAM_COLOR, offsetof(struct fill, color), .help = "The colour to lay on."},
    {"mode", PARAM_CHOICE, offsetof(struct fill, mode), .preset = "normal",
     .choices = blend_mode_names, .help = "How it combines with what lies under it."},
    {"opacity", PARAM_REAL, offsetof(struct fill, opacity), .preset = "1", .min = 0, .max = 1,
     .help = "Scales the colour's alpha."},
    {"mask", PARAM_IMAGE, offsetof(struct fill, mask), .optional = true,
     .help = "An image, at the top left, whose luma times alpha scales the colour's alpha."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct fill *args = op_args;
    struct layer layer = {{args->mode, SOURCE_COLOR, .opacity = (float)args->opacity,
                           .color = pixel_of_color(args->color)}};
    return plan_open_optional(plan, args->mask, &layer.mask, err) && plan_layer(plan, layer, err);
}

const struct op op_fill = {
    .name = "fill",
    .help = "Lays a colour on the picture.",
    .example = "fill(color=b5793c,mode=color)",
    .params = params,
    .args_size = sizeof(struct fill),
    .plan = plan_op,
};
