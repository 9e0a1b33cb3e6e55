#include "compute/plan/build.h"

struct pool {
    int size, width, height, stride, mode;
};

static const char *const modes[] = {
    [POOL_MAX] = "max", [POOL_MIN] = "min", [POOL_MEAN] = "mean", NULL};

static const struct param params[] = {
    {"size", PARAM_INT, offsetof(struct pool, size), .preset = "2", .min = 1, .max = 255,
     .help = "Side of the window."},
    {"width", PARAM_INT, offsetof(struct pool, width), .optional = true, .min = 1, .max = 255,
     .help = "Width of the window, in place of size."},
    {"height", PARAM_INT, offsetof(struct pool, height), .optional = true, .min = 1, .max = 255,
     .help = "Height of the window, in place of size."},
    {"stride", PARAM_INT, offsetof(struct pool, stride), .optional = true, .min = 1,
     .max = MAX_SIDE,
     .help = "Step from one window to the next. Without it, windows lie side by side."},
    {"mode", PARAM_CHOICE, offsetof(struct pool, mode), .preset = "max", .choices = modes,
     .help = "What to keep of a window."},
    {0},
};

static struct pool_axis axis_of(const struct pool *args, int side)
{
    int size = side != PARAM_UNSET ? side : args->size;
    return (struct pool_axis){size, args->stride != PARAM_UNSET ? args->stride : size};
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct pool *args = op_args;
    return plan_pool(plan, axis_of(args, args->width), axis_of(args, args->height), args->mode,
                     err);
}

const struct op op_pool = {
    .name = "pool",
    .help = "The greatest, least or mean sample of each window, channel by channel.",
    .example = "pool(size=4,mode=max)",
    .params = params,
    .args_size = sizeof(struct pool),
    .plan = plan_op,
};
