#include "compute/plan/build.h"

struct pad {
    int size, left, top, right, bottom;
    struct color color;
};

static const struct param params[] = {
    {"size", PARAM_INT, offsetof(struct pad, size), .optional = true, .min = 0, .max = MAX_SIDE,
     .help = "Pixels on every side that is not named."},
    {"left", PARAM_INT, offsetof(struct pad, left), .optional = true, .min = 0, .max = MAX_SIDE,
     .help = "Pixels on the left."},
    {"top", PARAM_INT, offsetof(struct pad, top), .optional = true, .min = 0, .max = MAX_SIDE,
     .help = "Pixels above."},
    {"right", PARAM_INT, offsetof(struct pad, right), .optional = true, .min = 0, .max = MAX_SIDE,
     .help = "Pixels on the right."},
    {"bottom", PARAM_INT, offsetof(struct pad, bottom), .optional = true, .min = 0, .max = MAX_SIDE,
     .help = "Pixels below."},
    {"color", PARAM_COLOR, offsetof(struct pad, color), .preset = "transparent",
     .help = "Of the border."},
    {0},
};

static int border(const struct pad *args, int side)
{
    return side != PARAM_UNSET ? side : max_int(args->size, 0);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct pad *args = op_args;
    if (max_int(args->size, max_int(max_int(args->left, args->top),
                                    max_int(args->right, args->bottom))) == PARAM_UNSET)
        return fail(err, ERR_BAD_PARAMETER, "give size, or any of left, top, right and bottom");
    struct shape shape = plan_shape(plan);
    int left = border(args, args->left), top = border(args, args->top);
    struct rect rect = {-left, -top, left + shape.width + border(args, args->right),
                        top + shape.height + border(args, args->bottom)};
    return plan_pad(plan, rect, args->color, err);
}

const struct op op_pad = {
    .name = "pad",
    .help = "Adds a border.",
    .example = "pad(size=12,color=1e293b)",
    .params = params,
    .args_size = sizeof(struct pad),
    .takes_bands = true,
    .plan = plan_op,
};
