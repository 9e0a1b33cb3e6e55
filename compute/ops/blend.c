#include "compute/paint/layer.h"

struct blend {
    struct image_ref source, mask;
    int mode, gravity, x, y;
    double opacity;
};

/* In reading order, three to a row. */
static const char *const gravities[] = {"northwest", "north", "northeast", "west", "center", "east",
                                        "southwest", "south", "southeast", NULL};

static const struct param params[] = {
    {"source", PARAM_IMAGE, offsetof(struct blend, source),
     .help = "The image to lay on. In JSON it may be a layer group, {\"image\",\"ops\"}."},
    {"mode", PARAM_CHOICE, offsetof(struct blend, mode), .preset = "normal",
     .choices = blend_mode_names, .help = "How it combines with what lies under it."},
    {"opacity", PARAM_REAL, offsetof(struct blend, opacity), .preset = "1", .min = 0, .max = 1,
     .help = "Scales the source's alpha."},
    {"gravity", PARAM_CHOICE, offsetof(struct blend, gravity), .preset = "northwest",
     .choices = gravities, .help = "The corner or edge that the source is set against."},
    {"x", PARAM_INT, offsetof(struct blend, x), .preset = "0", .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Pixels inward from that edge; rightward from the middle."},
    {"y", PARAM_INT, offsetof(struct blend, y), .preset = "0", .min = -MAX_COORDINATE,
     .max = MAX_COORDINATE, .help = "Pixels inward from that edge; downward from the middle."},
    {"mask", PARAM_IMAGE, offsetof(struct blend, mask), .optional = true,
     .help = "An image, placed like the source, whose luma times alpha scales the source's alpha."},
    {0},
};

/* `side` is 0, 1 or 2 for the start, the middle and the end of an axis with that much `room`. */
static int position(int side, int room, int offset)
{
    return side == 0 ? offset : side == 1 ? (int)floor(room / 2.0) + offset : room - offset;
}

static void place(const struct blend *args, struct shape canvas, struct picture picture, i32 *x,
                  i32 *y)
{
    *x = position(args->gravity % 3, canvas.width - picture.step->shape.width, args->x);
    *y = position(args->gravity / 3, canvas.height - picture.step->shape.height, args->y);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct blend *args = op_args;
    struct layer layer = {{args->mode, SOURCE_PICTURE, .opacity = (float)args->opacity}};
    if (!plan_open_image(plan, args->source, &layer.picture, err) ||
        !plan_open_optional(plan, args->mask, &layer.mask, err))
        return false;
    place(args, plan_shape(plan), layer.picture, &layer.args.picture_x, &layer.args.picture_y);
    if (layer.mask.step)
        place(args, plan_shape(plan), layer.mask, &layer.args.mask_x, &layer.args.mask_y);
    return plan_layer(plan, layer, err);
}

const struct op op_blend = {
    .name = "blend",
    .help = "Lays another image on this one.",
    .example = "blend(source=logo,gravity=southeast,x=12,y=12,opacity=0.9)",
    .params = params,
    .args_size = sizeof(struct blend),
    .plan = plan_op,
};
