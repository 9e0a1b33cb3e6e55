#include "compute/plan/build.h"

struct crop {
    int x, y, width, height;
};

static const struct param params[] = {
    {"x", PARAM_INT, offsetof(struct crop, x), .preset = "0", .min = 0, .max = MAX_SIDE - 1,
     .help = "Left column."},
    {"y", PARAM_INT, offsetof(struct crop, y), .preset = "0", .min = 0, .max = MAX_SIDE - 1,
     .help = "Top row."},
    {"width", PARAM_INT, offsetof(struct crop, width), .optional = true, .min = 1, .max = MAX_SIDE,
     .help = "Without it, up to the right edge."},
    {"height", PARAM_INT, offsetof(struct crop, height), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Without it, down to the bottom edge."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct crop *args = op_args;
    struct shape shape = plan_shape(plan);
    struct rect rect = {
        args->x, args->y,
        args->width != PARAM_UNSET ? args->width : max_int(shape.width - args->x, 1),
        args->height != PARAM_UNSET ? args->height : max_int(shape.height - args->y, 1)};
    if (!rect_equal(rect, rect_intersect(rect, shape_rect(shape))))
        return fail(err, ERR_BAD_PARAMETER,
                    "%d x %d at x=%d, y=%d reaches past the edge of the %d x %d picture",
                    rect.width, rect.height, rect.x, rect.y, shape.width, shape.height);
    return plan_cut(plan, rect, (struct color){0}, err);
}

const struct op op_crop = {
    .name = "crop",
    .help = "Cuts out a rectangle, which must lie inside the picture.",
    .example = "crop(x=20,y=10,width=120,height=90)",
    .params = params,
    .args_size = sizeof(struct crop),
    .plan = plan_op,
};
