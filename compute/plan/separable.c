#include "compute/color/profile.h"
#include "compute/plan/weights.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/resample_alpha.h"

/* In levels. The final rounding adds half a level, and the total must stay under one. */
#define MAX_WEIGHT_ERROR 0.4
/* The weights for a photograph take less, and are made without asking the budget. */
#define MAX_UNCOUNTED_BYTES MIB

static bool apply_float_pass(struct plan *plan, const struct weights *weights, bool vertical,
                             struct error *err)
{
    if (weights->count == 1 && weights->outputs == weights->inputs && weights->firsts[0] == 0 &&
        weights->firsts[weights->outputs - 1] == weights->outputs - 1)
        return true;
    size_t size = weights_table_bytes(weights, sizeof(float));
    u8 *table = plan_alloc(plan, size, err);
    if (!table)
        return false;
    struct filter_args args = {weights_write_floats(weights, table, 0), vertical};
    struct step step = {plan_shape(plan), .kernel = &kernel_filter, .args = &args,
                        .table = {table, size}};
    *(vertical ? &step.shape.height : &step.shape.width) = weights->outputs;
    return plan_apply(plan, step, err);
}

/* How many times larger the image between the passes is, with columns first than with rows. */
static double columns_first_excess(const struct weights *across, const struct weights *down)
{
    return (double)across->inputs * down->outputs / ((double)across->outputs * down->inputs);
}

/* The most outputs whose inputs are at most `pixels`. */
static int widest_tile(const struct weights *across, int pixels)
{
    if (!across->firsts)
        return pixels - across->count + 1;
    int width = across->outputs;
    for (int x = 0; x + width <= across->outputs && width > 0; x++)
        while (width > 0 &&
               across->firsts[x + width - 1] + across->count - across->firsts[x] > pixels)
            width--;
    return width;
}

/* The width of equal tiles, each with at most that many inputs in a row. */
static int tile_width(const struct weights *across, int pixels)
{
    int widest = clamp_int(widest_tile(across, pixels), 1, 1024);
    return divide_up(across->outputs, divide_up(across->outputs, widest));
}

static bool takes_means_of_four(const struct weights *weights)
{
    bool takes = weights->firsts && weights->count == 4;
    for (int i = 0; takes && i < weights->outputs; i++)
        takes = weights->firsts[i] == 4 * i;
    for (int i = 0; takes && i < 4 * weights->phases; i++)
        takes = weights->values[i] == 0.25;
    return takes;
}

static bool apply_with_alpha(struct plan *plan, const struct weights *across,
                             const struct weights *down, struct error *err)
{
    size_t middle = weights_table_bytes(across, sizeof(float));
    size_t size = middle + weights_table_bytes(down, sizeof(float));
    u8 *table = plan_alloc(plan, size, err);
    if (!table)
        return false;
    struct resample_alpha_args args = {weights_write_floats(across, table, 0),
                                       weights_write_floats(down, table, middle)};
    args.tile_width = tile_width(across, ALPHA_TILE_COLUMNS);
    args.quarters = takes_means_of_four(across) && takes_means_of_four(down);
    struct shape result = {across->outputs, down->outputs, plan_shape(plan).channels, SAMPLE_U8};
    return plan_apply(plan,
                      (struct step){result, .kernel = &kernel_resample_alpha, .args = &args,
                                    .table = {table, size}},
                      err);
}

static bool apply_floats(struct plan *plan, const struct weights *across,
                         const struct weights *down, struct error *err)
{
    int type = plan_shape(plan).type;
    bool columns_first = columns_first_excess(across, down) < 1.5;
    if (type == SAMPLE_U8 && plan_has_alpha(plan) && columns_first &&
        max_int(across->count, down->count) <= ALPHA_MAX_TAPS)
        return apply_with_alpha(plan, across, down, err);
    return plan_premultiply(plan, err) &&
           apply_float_pass(plan, columns_first ? down : across, columns_first, err) &&
           apply_float_pass(plan, columns_first ? across : down, !columns_first, err) &&
           plan_unpremultiply(plan, type, err);
}

/* Tall tiles let many taps share rows in the cache; wide ones spend less on their margins. */
static void choose_tile(struct resample_args *args, const struct weights *across, int channels)
{
    bool has_wide_margins =
        across->count * channels * 8 > RESAMPLE_TILE_SAMPLES / (2 * RESAMPLE_TILE_ROWS);
    args->tile_height =
        has_wide_margins || args->down.count <= 8 ? RESAMPLE_TILE_ROWS : 2 * RESAMPLE_TILE_ROWS;
    /* A row's inputs may start anywhere in a 16-byte word. */
    int samples = (RESAMPLE_TILE_SAMPLES / args->tile_height & -16) - 15;
    args->tile_width = tile_width(across, samples / channels);
}

static bool apply_separable(struct plan *plan, const struct weights *across,
                            const struct weights *down, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (shape.type != SAMPLE_U8 || plan_has_alpha(plan) || plan_has_bands(plan) ||
        max_int(across->count, down->count) > RESAMPLE_MAX_TAPS ||
        columns_first_excess(across, down) > 64)
        return apply_floats(plan, across, down, err);

    size_t middle = weights_table_bytes(across, sizeof(i16));
    size_t size = middle + weights_table_bytes(down, sizeof(i16));
    u8 *table = plan_alloc(plan, size, err);
    if (!table)
        return false;
    double across_error, down_error;
    struct resample_args args = {weights_write_fixed(across, table, 0, &across_error),
                                 weights_write_fixed(down, table, middle, &down_error)};
    if (across_error + down_error > MAX_WEIGHT_ERROR)
        return apply_floats(plan, across, down, err);

    choose_tile(&args, across, shape.channels);
    args.quarters = takes_means_of_four(across) && takes_means_of_four(down);
    struct shape result = {across->outputs, down->outputs, shape.channels, SAMPLE_U8};
    return plan_apply(
        plan,
        (struct step){result, .kernel = &kernel_resample, .args = &args, .table = {table, size}},
        err);
}

static void fill_nearest(i32 *indices, struct resize_axis axis, int inputs)
{
    /* Whole numbers stay exact up to the one division, which then cannot round up to a whole. */
    for (int i = 0; i < axis.outputs; i++)
        indices[i] = clamp_int((int)(axis.start + (2 * i + 1) * axis.length / (2 * axis.outputs)),
                               0, inputs - 1);
}

static bool apply_nearest(struct plan *plan, struct resize_axis across, struct resize_axis down,
                          struct error *err)
{
    struct shape shape = plan_shape(plan);
    size_t size = sizeof(i32) * (across.outputs + down.outputs);
    i32 *indices = plan_alloc(plan, size, err);
    if (!indices)
        return false;
    fill_nearest(indices, across, shape.width);
    fill_nearest(indices + across.outputs, down, shape.height);
    struct gather_args args = {.x_step = 1, .y_step = 1, .indexed = true};
    struct shape result = {across.outputs, down.outputs, shape.channels, shape.type};
    return plan_apply(plan,
                      (struct step){result, .kernel = &kernel_gather, .args = &args,
                                    .table = {(u8 *)indices, size}},
                      err);
}

static bool keeps_axis(struct resize_axis axis, int side)
{
    return axis.outputs == side && axis.length == side;
}

bool plan_resize(struct plan *plan, struct resize_axis across, struct resize_axis down,
                 enum resize_filter filter, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (keeps_axis(across, shape.width) && keeps_axis(down, shape.height))
        return true;
    if (filter == FILTER_NEAREST)
        return apply_nearest(plan, across, down, err);

    /* The tables that are rounded from the ideal weights take less than those do. */
    size_t bytes = weights_of_resize_bytes(across, filter) + weights_of_resize_bytes(down, filter);
    if (bytes > MAX_UNCOUNTED_BYTES && !quota_check(plan->env.quota, 2 * bytes, err))
        return false;

    struct arena ideals = {0};
    struct weights x, y;
    bool ok = weights_of_resize(&x, &ideals, shape.width, across, filter) &&
                      weights_of_resize(&y, &ideals, shape.height, down, filter)
                  ? apply_separable(plan, &x, &y, err)
                  : fail_no_memory(err);
    arena_free(&ideals);
    return ok;
}

bool plan_resize_linear(struct plan *plan, struct resize_axis across, struct resize_axis down,
                        enum resize_filter filter, struct error *err)
{
    struct shape shape = plan_shape(plan);
    if (filter == FILTER_NEAREST ||
        (keeps_axis(across, shape.width) && keeps_axis(down, shape.height)))
        return plan_resize(plan, across, down, filter, err);
    struct profile_transform curves;
    if (!profile_curves(buffer_bytes(plan->current.profile), &plan->arena, &curves, err))
        return false;
    struct point_call to_linear = {{POINT_CURVES, .points = PROFILE_CURVE_POINTS},
                                   curves.to_linear};
    struct point_call from_linear = {{POINT_CURVES, .points = PROFILE_CURVE_POINTS, .v = {1}},
                                     curves.from_linear};
    return plan_point(plan, &to_linear, 1, SAMPLE_F32, shape.channels, err) &&
           plan_resize(plan, across, down, filter, err) &&
           plan_point(plan, &from_linear, 1, shape.type, shape.channels, err);
}

bool plan_thumbnail(struct plan *plan, struct resize_axis across, struct resize_axis down,
                    struct error *err)
{
    return plan_resize(plan, across, down, FILTER_BOX, err) &&
           plan_convert_profile(plan, NULL, err) && plan_convert(plan, SAMPLE_U8, 4, err);
}

bool plan_gaussian(struct plan *plan, double sigma, struct error *err)
{
    struct weights across;
    if (!weights_of_gaussian(&across, &plan->arena, plan_shape(plan).width, sigma))
        return fail_no_memory(err);
    struct weights down = across;
    down.inputs = down.outputs = plan_shape(plan).height;
    return apply_separable(plan, &across, &down, err);
}
