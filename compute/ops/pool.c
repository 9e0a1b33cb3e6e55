#include "compute/plan/build.h"

struct pool {
    int size, width, height, stride, mode, padding;
    bool partial;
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
    {"padding", PARAM_INT, offsetof(struct pool, padding), .preset = "0", .min = 0, .max = 254,
     .help = "How far windows may reach past each edge. What lies there counts for nothing."},
    {"partial", PARAM_BOOL, offsetof(struct pool, partial), .preset = "true",
     .help = "With false, windows that the far edge and its padding cut are dropped, as in "
             "PyTorch."},
    {0},
};

static bool find_axis(const struct pool *args, int side, int inputs, struct pool_axis *axis,
                      struct error *err)
{
    int size = side != PARAM_UNSET ? side : args->size;
    int step = args->stride != PARAM_UNSET ? args->stride : size;
    if (args->padding >= size)
        return fail(err, ERR_BAD_PARAMETER,
                    "padding must be less than the window's side of %d, not %d", size,
                    args->padding);
    /* Of the last window, from the start of the padding. */
    int start = args->partial ? args->padding + inputs - 1 : 2 * args->padding + inputs - size;
    if (start < 0)
        return fail(err, ERR_BAD_PARAMETER,
                    "a window's side of %d does not fit into %d pixels; give padding, or "
                    "partial=true",
                    size, inputs);
    *axis = (struct pool_axis){size, step, -args->padding, .outputs = start / step + 1};
    return true;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct pool *args = op_args;
    struct pool_axis across, down;
    if (!find_axis(args, args->width, plan_shape(plan).width, &across, err) ||
        !find_axis(args, args->height, plan_shape(plan).height, &down, err))
        return false;
    /* The middle of a window becomes the middle of its pixel. */
    plan_add_transform(plan, transform_window(across.offset + (across.size - across.step) / 2.0,
                                              down.offset + (down.size - down.step) / 2.0,
                                              1.0 / across.step, 1.0 / down.step));
    return plan_pool(plan, across, down, args->mode, err);
}

const struct op op_pool = {
    .name = "pool",
    .help = "The greatest, least or mean sample of each window, channel by channel.",
    .example = "pool(size=4,mode=max)",
    .params = params,
    .args_size = sizeof(struct pool),
    .takes_bands = true,
    .plan = plan_op,
};
