#include "compute/paint/layer.h"
#include "compute/plan/inspect.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/bounds.h"

/* How many thresholds a thin line must differ by. The ringing of a JPEG stays below that. */
#define LINE_CONTRAST 8

struct trim {
    double threshold;
    struct color color;
    int symmetric;
};

enum { SYMMETRIC_X = 1, SYMMETRIC_Y = 2 };

static const char *const symmetries[] = {"none", "x", "y", "both", NULL};

static const struct param params[] = {
    {"threshold", PARAM_REAL, offsetof(struct trim, threshold), .preset = "0.04", .min = 0,
     .max = 1, .help = "How far a channel of the border may be from its colour."},
    {"color", PARAM_COLOR, offsetof(struct trim, color), .optional = true,
     .help = "Of the border. Without it, that of the top left pixel."},
    {"symmetric", PARAM_CHOICE, offsetof(struct trim, symmetric), .preset = "none",
     .choices = symmetries, .help = "The axes on which both sides lose only the smaller border."},
    {0},
};

static bool find_box(struct plan *plan, const struct bounds_args *args, struct rect *box,
                     struct error *err)
{
    struct step step = {.kernel = &kernel_bounds, .args = args};
    struct buffer *tally = plan_set_tally(plan, step, sizeof(struct bounds_tally), err)
                               ? plan_take_tally(plan, err)
                               : NULL;
    if (!tally)
        return false;
    *box = bounds_box((const struct bounds_tally *)tally->data, plan_shape(plan));
    buffer_release(tally);
    return true;
}

static void even_out(i32 *start, i32 *length, int side)
{
    *start = min_int(*start, side - *start - *length);
    *length = side - 2 * *start;
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct trim *args = op_args;
    float threshold = (float)args->threshold;
    struct bounds_args rule = {pixel_of_color(args->color), threshold + SAME_LEVEL,
                               LINE_CONTRAST * threshold + SAME_LEVEL};
    struct rect box;
    if (!plan_materialize(plan, err) ||
        (isnan(args->color.alpha) && !plan_read_pixel(plan, 0, 0, &rule.background, err)) ||
        !find_box(plan, &rule, &box, err))
        return false;
    if (rect_is_empty(box))
        return true;
    if (args->symmetric & SYMMETRIC_X)
        even_out(&box.x, &box.width, plan_shape(plan).width);
    if (args->symmetric & SYMMETRIC_Y)
        even_out(&box.y, &box.height, plan_shape(plan).height);
    return plan_cut(plan, box, (struct color){0}, err);
}

const struct op op_trim = {
    .name = "trim",
    .help = "Cuts away a border of one colour, or of transparency. A blank picture stays whole.",
    .example = "trim(threshold=0.1)",
    .params = params,
    .args_size = sizeof(struct trim),
    .plan = plan_op,
    .forecast = forecast_materialize,
};
