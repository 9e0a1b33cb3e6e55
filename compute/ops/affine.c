#include "compute/plan/build.h"
#include "compute/plan/warp.h"

struct affine {
    struct numbers matrix;
    int width, height, filter;
    struct color color;
};

static const struct param params[] = {
    {"matrix", PARAM_NUMBERS, offsetof(struct affine, matrix), .min = -1e7, .max = 1e7,
     .help = "a,b,c,d,e,f: the point (x, y) goes to (a x + b y + c, d x + e y + f)."},
    {"width", PARAM_INT, offsetof(struct affine, width), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Of the result. Without it, the input's."},
    {"height", PARAM_INT, offsetof(struct affine, height), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "Of the result. Without it, the input's."},
    {"filter", PARAM_CHOICE, offsetof(struct affine, filter), .preset = "bilinear",
     .choices = warp_filter_names, .help = "How to sample between pixels."},
    {"color", PARAM_COLOR, offsetof(struct affine, color), .preset = "transparent",
     .help = "What lies outside the picture."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct affine *args = op_args;
    if (args->matrix.count != 6)
        return fail(err, ERR_BAD_PARAMETER, "matrix must have 6 numbers, not %d",
                    args->matrix.count);
    struct shape shape = plan_shape(plan);
    return plan_warp(
        plan, args->matrix.items, args->width != PARAM_UNSET ? args->width : shape.width,
        args->height != PARAM_UNSET ? args->height : shape.height, args->filter, args->color, err);
}

const struct op op_affine = {
    .name = "affine",
    .help = "Moves, scales, turns or shears the picture by a matrix.",
    .example = "affine(matrix=0.8,0.3,0,-0.1,0.8,25)",
    .params = params,
    .args_size = sizeof(struct affine),
    .takes_bands = true,
    .plan = plan_op,
};
