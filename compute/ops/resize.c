#include "compute/plan/build.h"

struct resize {
    int width, height;
    double scale;
    int fit, filter;
    bool enlarge;
};

enum { FIT_CONTAIN, FIT_COVER, FIT_FILL };

static const char *const fits[] = {
    [FIT_CONTAIN] = "contain", [FIT_COVER] = "cover", [FIT_FILL] = "fill", NULL};

static const char *const filters[] = {
    [FILTER_LANCZOS3] = "lanczos3", [FILTER_BICUBIC] = "bicubic", [FILTER_BILINEAR] = "bilinear",
    [FILTER_BOX] = "box",           [FILTER_NEAREST] = "nearest", NULL};

/*
 * The share of its reduction that a filter offers to shrink-on-load. The narrower it is, the more
 * it shows coarse pixels; those that take a pixel wholly or not at all need every one.
 */
static const double shrink_allowance[] = {[FILTER_LANCZOS3] = 1,
                                          [FILTER_BICUBIC] = 1,
                                          [FILTER_BILINEAR] = 0.8,
                                          [FILTER_BOX] = 0,
                                          [FILTER_NEAREST] = 0};

static const struct param params[] = {
    {"width", PARAM_INT, offsetof(struct resize, width), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "In pixels."},
    {"height", PARAM_INT, offsetof(struct resize, height), .optional = true, .min = 1,
     .max = MAX_SIDE, .help = "In pixels."},
    {"scale", PARAM_REAL, offsetof(struct resize, scale), .optional = true, .min = 1e-5,
     .max = MAX_SIDE, .help = "A factor, in place of width and height."},
    {"fit", PARAM_CHOICE, offsetof(struct resize, fit), .preset = "contain", .choices = fits,
     .help = "With both sides: fit inside them, cover them and crop the centre, or stretch."},
    {"filter", PARAM_CHOICE, offsetof(struct resize, filter), .preset = "lanczos3",
     .choices = filters, .help = "From sharpest to plainest."},
    {"enlarge", PARAM_BOOL, offsetof(struct resize, enlarge), .preset = "true",
     .help = "Whether a smaller picture may grow."},
    {0},
};

/* One axis of the upright picture at full size, and where that lies in the decoded pixels. */
struct extent {
    int full;
    double start, scale;
};

/* Shrinking on load rounds sides up, and orientation may put the excess first. */
static void find_extents(const struct plan *plan, struct extent *across, struct extent *down)
{
    const struct source *input = plan->input;
    if (!plan->at_input || !input->eighths) {
        *across = (struct extent){plan_shape(plan).width, 0, 1};
        *down = (struct extent){plan_shape(plan).height, 0, 1};
        return;
    }
    double scale = input->eighths / 8.0;
    struct gather_args turn = orientation_gather(input->orientation, input->shape);
    double excess_x = input->shape.width - input->full_width * scale;
    double excess_y = input->shape.height - input->full_height * scale;
    struct extent x = {input->full_width, turn.x_step < 0 ? excess_x : 0, scale};
    struct extent y = {input->full_height, turn.y_step < 0 ? excess_y : 0, scale};
    *across = turn.transposed ? y : x;
    *down = turn.transposed ? x : y;
}

/* Outputs for each input, as a fraction, so that a side of exactly n + 1/2 rounds up. */
struct ratio {
    double outputs, inputs;
};

static bool is_below(struct ratio a, struct ratio b)
{
    return a.outputs * b.inputs < b.outputs * a.inputs;
}

static void choose_ratios(const struct resize *args, int width, int height, struct ratio *x,
                          struct ratio *y)
{
    *x = (struct ratio){args->width, width};
    *y = (struct ratio){args->height, height};
    if (!isnan(args->scale))
        *x = *y = (struct ratio){args->scale, 1};
    else if (args->width == PARAM_UNSET || args->height == PARAM_UNSET)
        *x = *y = args->width == PARAM_UNSET ? *y : *x;
    else if (args->fit != FIT_FILL)
        *x = *y = is_below(*x, *y) == (args->fit == FIT_CONTAIN) ? *x : *y;

    struct ratio same = {1, 1};
    if (!args->enlarge) {
        *x = is_below(same, *x) ? same : *x;
        *y = is_below(same, *y) ? same : *y;
    }
}

static double scaled_side(int side, struct ratio ratio)
{
    return fmax(1, floor(side * ratio.outputs / ratio.inputs + 0.5));
}

static double length_read(int side, struct ratio ratio, double outputs, bool crops)
{
    return crops ? fmin(outputs * ratio.inputs / ratio.outputs, side) : side;
}

static struct resize_axis axis_of(struct extent extent, struct ratio ratio, int outputs, bool crops)
{
    double length = length_read(extent.full, ratio, outputs, crops);
    double margin = (extent.full - length) / 2;
    if (crops && length == outputs) /* Unscaled, half a pixel's shift would only blur. */
        margin = floor(margin);
    return (struct resize_axis){outputs, extent.start + margin * extent.scale,
                                length * extent.scale};
}

static bool has_side(const struct resize *args)
{
    return args->width != PARAM_UNSET || args->height != PARAM_UNSET;
}

static bool is_determined(const struct resize *args)
{
    return has_side(args) == (bool)isnan(args->scale);
}

/* The sides are doubles, since they may be far past any limit. */
struct geometry {
    struct ratio x, y;
    double width, height;
    bool crops;
};

static struct geometry geometry_of(const struct resize *args, int width, int height)
{
    struct geometry result = {.crops = args->fit == FIT_COVER && args->width != PARAM_UNSET &&
                                       args->height != PARAM_UNSET};
    choose_ratios(args, width, height, &result.x, &result.y);
    result.width = fmin(scaled_side(width, result.x), result.crops ? args->width : INFINITY);
    result.height = fmin(scaled_side(height, result.y), result.crops ? args->height : INFINITY);
    return result;
}

static double shrink(const void *op_args, struct shape input)
{
    const struct resize *args = op_args;
    if (!is_determined(args))
        return 0;
    struct geometry to = geometry_of(args, input.width, input.height);
    return shrink_allowance[args->filter] *
           fmin(length_read(input.width, to.x, to.width, to.crops) / to.width,
                length_read(input.height, to.y, to.height, to.crops) / to.height);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct resize *args = op_args;
    if (!is_determined(args))
        return fail(err, ERR_BAD_PARAMETER,
                    has_side(args) ? "give scale or width and height, not both"
                                   : "give width, height or scale");
    struct extent across, down;
    find_extents(plan, &across, &down);
    struct geometry to = geometry_of(args, across.full, down.full);
    return check_image_size("the result", to.width, to.height, plan->env.max_pixels, err) &&
           plan_resize(plan, axis_of(across, to.x, (int)to.width, to.crops),
                       axis_of(down, to.y, (int)to.height, to.crops), args->filter, err);
}

const struct op op_resize = {
    .name = "resize",
    .help = "Scales the picture. With one side given, the other keeps the aspect.",
    .example = "resize(width=120)",
    .params = params,
    .args_size = sizeof(struct resize),
    .plan = plan_op,
    .shrink = shrink,
};
