#include "compute/plan/build.h"

/* Up to this side, a cell's sum of u16 samples fits 32 bits. */
#define MAX_WHOLE_NUMBER_CELL 255

struct pixelate {
    int size;
};

static const struct param params[] = {
    {"size", PARAM_INT, offsetof(struct pixelate, size), .preset = "8", .min = 1, .max = MAX_SIDE,
     .help = "Side of the cells, which start at the top left."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    int size = ((const struct pixelate *)op_args)->size;
    if (size == 1)
        return true;
    struct shape shape = plan_shape(plan);
    struct pool_axis cell = {size, size};
    bool in_floats = plan_has_alpha(plan) || size > MAX_WHOLE_NUMBER_CELL;
    struct resize_axis across = {shape.width, 0, (double)shape.width / size};
    struct resize_axis down = {shape.height, 0, (double)shape.height / size};
    return (!in_floats || plan_premultiply(plan, err)) &&
           plan_pool(plan, cell, cell, POOL_MEAN, err) &&
           (!in_floats || plan_unpremultiply(plan, shape.type, err)) &&
           plan_resize(plan, across, down, FILTER_NEAREST, err);
}

const struct op op_pixelate = {
    .name = "pixelate",
    .help = "Gives each square cell its mean colour.",
    .example = "pixelate(size=10)",
    .params = params,
    .args_size = sizeof(struct pixelate),
    .takes_bands = true,
    .plan = plan_op,
};
