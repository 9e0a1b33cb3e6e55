#include "compute/plan/build.h"
#include "compute/plan/extent.h"
#include "compute/plan/gravity.h"

struct resize {
    int width, height;
    double scale;
    int fit, filter;
    bool enlarge, linear;
    struct aim aim;
    struct color color;
};

enum { FIT_CONTAIN, FIT_COVER, FIT_FILL, FIT_PAD, FIT_OUTSIDE };

static const char *const fits[] = {
    [FIT_CONTAIN] = "contain", [FIT_COVER] = "cover",     [FIT_FILL] = "fill",
    [FIT_PAD] = "pad",         [FIT_OUTSIDE] = "outside", NULL};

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
     .help = "With both sides: fit inside them, cover them and crop, stretch, fit inside and pad, "
             "or cover them uncropped."},
    {"filter", PARAM_CHOICE, offsetof(struct resize, filter), .preset = "lanczos3",
     .choices = filters, .help = "From sharpest to plainest."},
    {"enlarge", PARAM_BOOL, offsetof(struct resize, enlarge), .preset = "true",
     .help = "Whether a smaller picture may grow."},
    {"gravity", PARAM_CHOICE, offsetof(struct resize, aim.gravity), .preset = "center",
     .choices = gravity_names,
     .help =
         "The part that cover keeps, or where pad sets the picture; smart looks for the subject."},
    {"focus", PARAM_NUMBERS, offsetof(struct resize, aim.focus), .optional = true, .min = 0,
     .max = 1, .help = "The point x,y that cover keeps in the middle, in place of a gravity."},
    {"color", PARAM_COLOR, offsetof(struct resize, color), .preset = "transparent",
     .help = "Of what pad adds."},
    {"linear", PARAM_BOOL, offsetof(struct resize, linear), .preset = "false",
     .help = "Averages in linear light, which keeps fine bright detail bright."},
    {0},
};

/* Outputs for each input, as a fraction, so that a side of exactly n + 1/2 rounds up. */
struct ratio {
    double outputs, inputs;
};

static bool is_below(struct ratio a, struct ratio b)
{
    return a.outputs * b.inputs < b.outputs * a.inputs;
}

/* Without both sides there is no box, and every fit is the same. */
static int fit_of(const struct resize *args)
{
    return args->width != PARAM_UNSET && args->height != PARAM_UNSET ? args->fit : FIT_CONTAIN;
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
        *x = *y = is_below(*x, *y) == (args->fit == FIT_CONTAIN || args->fit == FIT_PAD) ? *x : *y;

    struct ratio same = {1, 1};
    if (!args->enlarge) {
        *x = is_below(same, *x) ? same : *x;
        *y = is_below(same, *y) ? same : *y;
    }
}

/* `outside` rounds as torchvision's Resize does, and `pad` as Pillow's ImageOps.pad. */
static double scaled_side(int side, struct ratio ratio, int fit)
{
    if (fit == FIT_PAD)
        return fmax(1, nearbyint(side / ratio.inputs * ratio.outputs));
    return fmax(1, floor(side * ratio.outputs / ratio.inputs + (fit == FIT_OUTSIDE ? 0 : 0.5)));
}

static bool has_side(const struct resize *args)
{
    return args->width != PARAM_UNSET || args->height != PARAM_UNSET;
}

static bool is_determined(const struct resize *args)
{
    return has_side(args) == (bool)isnan(args->scale);
}

/* One axis: `outputs` pixels are made of `length` at full size. They may be far past any limit. */
struct scaling {
    double outputs, length;
};

struct geometry {
    struct scaling x, y;
};

static struct scaling fit_axis(int side, struct ratio ratio, int fit, int box)
{
    double outputs = scaled_side(side, ratio, fit);
    if (fit != FIT_COVER)
        return (struct scaling){outputs, side};
    outputs = fmin(outputs, box);
    return (struct scaling){outputs, fmin(outputs * ratio.inputs / ratio.outputs, side)};
}

static struct geometry geometry_of(const struct resize *args, int width, int height)
{
    struct ratio x, y;
    choose_ratios(args, width, height, &x, &y);
    return (struct geometry){fit_axis(width, x, fit_of(args), args->width),
                             fit_axis(height, y, fit_of(args), args->height)};
}

static struct resize_axis axis_of(struct extent extent, struct scaling to, double focus)
{
    double margin = window_start(focus, to.length, extent.full);
    if (to.length == to.outputs) /* Unscaled, half a pixel's shift would only blur. */
        margin = floor(margin);
    return (struct resize_axis){(int)to.outputs, extent.start + margin * extent.scale,
                                to.length * extent.scale};
}

static bool scaled_size(const void *op_args, struct shape input, double *width, double *height)
{
    const struct resize *args = op_args;
    if (!is_determined(args))
        return false;
    struct ratio x, y;
    choose_ratios(args, input.width, input.height, &x, &y);
    *width = scaled_side(input.width, x, fit_of(args));
    *height = scaled_side(input.height, y, fit_of(args));
    return true;
}

static double shrink(const void *op_args, struct shape input)
{
    const struct resize *args = op_args;
    /* A decoder that shrinks does not average in linear light. */
    if (!is_determined(args) || args->linear)
        return 0;
    struct geometry to = geometry_of(args, input.width, input.height);
    return shrink_allowance[args->filter] *
           fmin(to.x.length / to.x.outputs, to.y.length / to.y.outputs);
}

/* Half a pixel goes to the even side, as in Pillow's ImageOps.pad. */
static bool pad_to_box(struct plan *plan, const struct resize *args, struct error *err)
{
    struct shape shape = plan_shape(plan);
    int point = args->aim.gravity == GRAVITY_SMART ? GRAVITY_CENTER : args->aim.gravity;
    struct rect box = {(int)nearbyint((shape.width - args->width) * compass_column(point) / 2.0),
                       (int)nearbyint((shape.height - args->height) * compass_row(point) / 2.0),
                       args->width, args->height};
    return plan_pad(plan, box, args->color, err);
}

/* Only `cover` cuts anything away, so no other fit looks for a subject. */
static struct aim aim_of(const struct resize *args)
{
    return (struct aim){fit_of(args) == FIT_COVER ? args->aim.gravity : GRAVITY_CENTER,
                        args->aim.focus};
}

static struct resize_axis kept_axis(int side)
{
    return (struct resize_axis){side, 0, side};
}

/*
 * Models were trained on what Pillow makes. That clips a filter's overshoot between the two axes,
 * which moves the corners of hard edges by many levels. So their order matters too: this is that of
 * Pillow 13.
 */
static bool scale_as_pillow(struct plan *plan, struct resize_axis x, struct resize_axis y,
                            enum resize_filter filter, struct error *err)
{
    struct shape shape = plan_shape(plan);
    bool down_first = shape.height - y.outputs > 2 * max_int(shape.width - x.outputs, 0);
    struct resize_axis first_x = down_first ? kept_axis(shape.width) : x;
    struct resize_axis first_y = down_first ? y : kept_axis(shape.height);
    struct resize_axis last_x = down_first ? x : kept_axis(x.outputs);
    struct resize_axis last_y = down_first ? kept_axis(y.outputs) : y;
    /* A rounding of our own between them could add up with Pillow's to two levels. */
    return plan_convert(plan, SAMPLE_F32, shape.channels, err) &&
           plan_resize(plan, first_x, first_y, filter, err) &&
           plan_point(plan, &(struct point_call){{POINT_CLAMP}}, 1, SAMPLE_F32, shape.channels,
                      err) &&
           plan_resize(plan, last_x, last_y, filter, err) &&
           plan_convert(plan, shape.type, shape.channels, err);
}

static bool scale(struct plan *plan, const struct resize *args, struct resize_axis x,
                  struct resize_axis y, struct error *err)
{
    if (args->linear)
        return plan_resize_linear(plan, x, y, args->filter, err);
    bool is_for_model = fit_of(args) == FIT_OUTSIDE && args->filter == FILTER_BICUBIC &&
                        plan_shape(plan).type == SAMPLE_U8 && !plan_has_alpha(plan);
    return (is_for_model ? scale_as_pillow : plan_resize)(plan, x, y, args->filter, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct resize *args = op_args;
    if (!is_determined(args))
        return fail(err, ERR_BAD_PARAMETER,
                    has_side(args) ? "give scale or width and height, not both"
                                   : "give width, height or scale");
    struct extent across, down;
    plan_extents(plan, &across, &down);
    /* A drawing has been scaled already. Sides ask for no more then, but a factor would. */
    struct resize rest = *args;
    if (plan->at_input && plan->input->is_drawn_to_size && !has_side(args))
        rest.scale = 1;
    struct geometry to = geometry_of(&rest, across.full, down.full);
    struct focus focus;
    if (!check_image_size("the result", to.x.outputs, to.y.outputs, plan->env.max_pixels, err) ||
        !plan_aim(plan, aim_of(args), to.x.length / across.full, to.y.length / down.full, &focus,
                  err))
        return false;
    struct resize_axis x = axis_of(across, to.x, focus.x), y = axis_of(down, to.y, focus.y);
    plan->resolution =
        resolution_scaled(plan->resolution, x.outputs / x.length, y.outputs / y.length);
    plan_add_transform(
        plan, transform_window(x.start, y.start, x.outputs / x.length, y.outputs / y.length));
    return scale(plan, args, x, y, err) && (fit_of(args) != FIT_PAD || pad_to_box(plan, args, err));
}

static bool forecast_op(const struct plan *plan, const void *op_args, struct forecast *forecast)
{
    const struct resize *args = op_args;
    if (!is_determined(args))
        return false;
    bool reads = aim_is_smart(aim_of(args)) && forecast_materialize(plan, args, forecast);
    struct geometry to = geometry_of(args, forecast->shape.width, forecast->shape.height);
    forecast->shape.width = (int)fmin(to.x.outputs, MAX_SIDE);
    forecast->shape.height = (int)fmin(to.y.outputs, MAX_SIDE);
    return reads;
}

const struct op op_resize = {
    .name = "resize",
    .help = "Scales the picture. With one side given, the other keeps the aspect.",
    .example = "resize(width=120)",
    .params = params,
    .args_size = sizeof(struct resize),
    .takes_bands = true,
    .plan = plan_op,
    .forecast = forecast_op,
    .shrink = shrink,
    .scaled_size = scaled_size,
};
