#include "compute/plan/blur.h"
#include "compute/plan/build.h"
#include "compute/plan/statistics.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/compare.h"

/* An offset this little above a whole level is that level, written with too few digits. */
#define OFFSET_SLACK 0.02

struct threshold {
    double level, offset;
    int method, radius;
};

enum { METHOD_FIXED, METHOD_OTSU, METHOD_ADAPTIVE };

static const char *const methods[] = {
    [METHOD_FIXED] = "fixed", [METHOD_OTSU] = "otsu", [METHOD_ADAPTIVE] = "adaptive", NULL};

static const struct param params[] = {
    {"level", PARAM_REAL, offsetof(struct threshold, level), .preset = "0.5", .min = 0, .max = 1,
     .help = "For fixed, on a scale where white is 1."},
    {"method", PARAM_CHOICE, offsetof(struct threshold, method), .preset = "fixed",
     .choices = methods,
     .help = "The given level, the one that best parts the histogram in two, or the mean around "
             "each pixel."},
    {"radius", PARAM_INT, offsetof(struct threshold, radius), .preset = "15", .min = 1, .max = 255,
     .help = "For adaptive: pixels on each side of the centre."},
    {"offset", PARAM_REAL, offsetof(struct threshold, offset), .preset = "0.02", .min = -1,
     .max = 1, .help = "For adaptive: how far below the mean white begins, where white is 1."},
    {0},
};

/* `level` as a float that rounding cannot put on the wrong side of any grey of an integer type. */
static float cut_for(double level, int type)
{
    if (type == SAMPLE_F32)
        return (float)level;
    double full = full_scale(type);
    int first_white = (int)lround(level * full);
    first_white += first_white / full < level;
    float above_last_black = nextafterf(level_to_unit(first_white - 1, type), 2);
    return min_float(max_float((float)level, above_last_black), level_to_unit(first_white, type));
}

static bool cut_at(struct plan *plan, double level, int channels, struct error *err)
{
    int type = plan_shape(plan).type;
    struct point_call cut = {{POINT_THRESHOLD, .v = {cut_for(level, type)}}};
    return plan_point(plan, &cut, 1, type, channels, err);
}

static bool cut_by_otsu(struct plan *plan, struct error *err)
{
    struct shape shape = plan_shape(plan);
    double first_white;
    return plan_materialize(plan, err) && plan_find_otsu(plan, &first_white, err) &&
           cut_at(plan, first_white / full_scale(shape.type), shape.channels, err);
}

/* Adds a margin that repeats the picture's edges. */
static bool extend_edges(struct plan *plan, int margin, struct error *err)
{
    struct shape shape = plan_shape(plan), wider = shape;
    wider.width += 2 * margin;
    wider.height += 2 * margin;
    if (max_int(wider.width, wider.height) > MAX_SIDE)
        return fail(err, ERR_TOO_LARGE,
                    "the image is %d x %d; with a radius of %d, the limit is %d a side",
                    shape.width, shape.height, margin, MAX_SIDE - 2 * margin);
    size_t size = sizeof(i32) * (wider.width + wider.height);
    i32 *indices = plan_alloc(plan, size, err);
    if (!indices)
        return false;
    for (int x = 0; x < wider.width; x++)
        indices[x] = clamp_int(x - margin, 0, shape.width - 1);
    for (int y = 0; y < wider.height; y++)
        indices[wider.width + y] = clamp_int(y - margin, 0, shape.height - 1);
    struct gather_args args = {.x_step = 1, .y_step = 1, .indexed = true};
    return plan_apply(plan,
                      (struct step){wider, .kernel = &kernel_gather, .args = &args,
                                    .table = {(u8 *)indices, size}},
                      err);
}

static bool cut_by_means(struct plan *plan, const struct threshold *args, struct error *err)
{
    const struct step *grey = plan->current.step;
    /* The margin is no part of the result, so the limit on pixels is not for it. */
    int64_t max_pixels = plan->env.max_pixels;
    plan->env.max_pixels = INT64_MAX;
    bool blurred = extend_edges(plan, args->radius, err) && plan_blur(plan, args->radius, err);
    plan->env.max_pixels = max_pixels;
    if (!blurred)
        return false;

    int type = grey->shape.type;
    double offset =
        type == SAMPLE_F32 ? args->offset : ceil(args->offset * full_scale(type) - OFFSET_SLACK);
    struct compare_args compare = {args->radius, (float)offset};
    struct step step = {grey->shape, .kernel = &kernel_compare, .inputs[1] = plan->current.step,
                        .args = &compare};
    plan->current.step = grey;
    return plan_apply(plan, step, err);
}

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    const struct threshold *args = op_args;
    struct shape shape = plan_shape(plan);
    int channels = channels_of(false, has_alpha(shape.channels));
    if (args->method == METHOD_FIXED)
        return plan_keep_profile_valid(plan, channels, err) &&
               cut_at(plan, args->level, channels, err);
    return plan_convert(plan, shape.type, channels, err) &&
           (args->method == METHOD_OTSU ? cut_by_otsu(plan, err) : cut_by_means(plan, args, err));
}

static bool forecast(const struct plan *plan, const void *op_args, struct forecast *forecast)
{
    const struct threshold *args = op_args;
    if (args->method != METHOD_OTSU)
        return false;
    struct shape grey = forecast->shape;
    grey.channels = channels_of(false, has_alpha(grey.channels));
    forecast->bytes += shape_bytes(grey);
    return true;
}

const struct op op_threshold = {
    .name = "threshold",
    .help =
        "White where the luma reaches a level and black elsewhere, as a grey image. Alpha is kept.",
    .example = "threshold(level=0.5)",
    .params = params,
    .args_size = sizeof(struct threshold),
    .plan = plan_op,
    .forecast = forecast,
};
