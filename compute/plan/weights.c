#include "compute/plan/weights.h"

#include <stdlib.h>

/* In pixels: above the rounding errors in a position, and far below what a weight could show. */
#define ALIKE 1e-9

static const double supports[] = {
    [FILTER_LANCZOS3] = 3, [FILTER_BICUBIC] = 2, [FILTER_BILINEAR] = 1, [FILTER_BOX] = 0.5};

/* `sine` is sin(pi x / 3); the sine of three times that angle follows from it. */
static double lanczos3(double x, double sine)
{
    if (fabs(x) < 1e-6)
        return 1;
    return fabs(x) < 3 ? 3 * sine * sine * (3 - 4 * sine * sine) / (M_PI * M_PI * x * x) : 0;
}

static double polynomial_filter(enum resize_filter filter, double x)
{
    double d = fabs(x);
    if (filter == FILTER_BOX)
        return x > -0.5 && x <= 0.5;
    if (filter == FILTER_BILINEAR)
        return d < 1 ? 1 - d : 0;
    return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((-0.5 * d + 2.5) * d - 4) * d + 2 : 0;
}

static void normalise(double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    if (sum == 0) /* Rounding put the only tap of a box on its open side. */
        values[0] = sum = 1;
    double gain = 1 / sum;
    for (int i = 0; i < count; i++)
        values[i] *= gain;
}

/* How the filter is laid over the input. */
struct placement {
    enum resize_filter filter;
    double start, scale, support;
    double step; /* From one tap to the next, in the filter's own units. */
    double step_sine, step_cosine;
};

static double centre_of(const struct placement *place, int output)
{
    return place->start + (output + 0.5) * place->scale;
}

static struct range reach_of(const struct placement *place, int output, int inputs)
{
    double centre = centre_of(place, output);
    int first = clamp_int((int)(centre - place->support + 0.5), 0, inputs - 1);
    return (struct range){
        first, clamp_int((int)(centre + place->support + 0.5), first + 1, inputs) - first};
}

/* From the output's centre to its first tap. */
static double offset_of(const struct placement *place, int output, struct range reach)
{
    return reach.start - centre_of(place, output) + 0.5;
}

static void sample_filter(double *values, const struct placement *place, int output,
                          struct range reach)
{
    double offset = offset_of(place, output, reach);
    if (place->filter != FILTER_LANCZOS3) {
        for (int i = 0; i < reach.length; i++)
            values[i] = polynomial_filter(place->filter, (offset + i) * place->step);
        return;
    }
    /* Turning from tap to tap: a sine for each would cost more than a GPU takes to resize. */
    double angle = offset * place->step * M_PI / 3, sine = sin(angle), cosine = cos(angle);
    for (int i = 0; i < reach.length; i++) {
        values[i] = lanczos3((offset + i) * place->step, sine);
        double next = sine * place->step_cosine + cosine * place->step_sine;
        cosine = cosine * place->step_cosine - sine * place->step_sine;
        sine = next;
    }
}

/* After this many outputs their centres lie alike between the inputs; or else all of them. */
static int period_of(double scale, int outputs)
{
    int period = 1;
    while (period < outputs && fabs(period * scale - (int64_t)(period * scale + 0.5)) > ALIKE)
        period++;
    return period;
}

static double *row_of(const struct weights *weights, int row)
{
    return weights->values + (size_t)weights->phase_of[row] * weights->count;
}

/* A box has steep sides, on which a rounding error can put a tap either way. */
static bool is_like_earlier(const struct weights *weights, const struct placement *place,
                            const struct range *reaches, int output)
{
    int earlier = output - weights->period;
    if (earlier < 0 || place->filter == FILTER_BOX)
        return false;
    struct range reach = reaches[output], its = reaches[earlier];
    return its.length == reach.length &&
           its.start - weights->firsts[earlier] == reach.start - weights->firsts[output] &&
           fabs(offset_of(place, earlier, its) - offset_of(place, output, reach)) <= ALIKE;
}

static void find_phases(struct weights *weights, const struct placement *place,
                        const struct range *reaches)
{
    for (int output = 0; output < weights->outputs; output++) {
        weights->firsts[output] = min_int(reaches[output].start, weights->inputs - weights->count);
        weights->phase_of[output] = is_like_earlier(weights, place, reaches, output)
                                        ? weights->phase_of[output - weights->period]
                                        : weights->phases++;
    }
}

size_t weights_of_resize_bytes(struct resize_axis axis, enum resize_filter filter)
{
    double reach = 2 * supports[filter] * fmax(axis.length, axis.outputs);
    return sizeof(double) * (size_t)(reach + 4.0 * axis.outputs);
}

bool weights_of_resize(struct weights *weights, struct arena *arena, int inputs,
                       struct resize_axis axis, enum resize_filter filter)
{
    /* An axis that does not change takes one tap. */
    if (axis.outputs == inputs && axis.start == 0 && axis.length == inputs)
        filter = FILTER_BOX;
    double scale = axis.length / axis.outputs, widening = fmax(scale, 1);
    struct placement place = {filter,
                              axis.start,
                              scale,
                              supports[filter] * widening,
                              1 / widening,
                              sin(M_PI / 3 / widening),
                              cos(M_PI / 3 / widening)};
    struct range *reaches = arena_alloc(arena, sizeof *reaches * axis.outputs);
    if (!reaches)
        return false;
    int count = 1;
    for (int output = 0; output < axis.outputs; output++) {
        reaches[output] = reach_of(&place, output, inputs);
        count = max_int(count, reaches[output].length);
    }

    *weights = (struct weights){
        inputs,
        axis.outputs,
        count,
        axis.outputs,
        arena_alloc(arena, sizeof(i32) * axis.outputs),
        .phase_of = arena_alloc(arena, sizeof(i32) * axis.outputs),
        .period = period_of(scale, axis.outputs),
    };
    if (!weights->firsts || !weights->phase_of)
        return false;
    find_phases(weights, &place, reaches);
    weights->values = arena_alloc(arena, sizeof(double) * weights->phases * count);
    for (int output = 0, phase = 0; weights->values && output < axis.outputs; output++) {
        if (weights->phase_of[output] != phase)
            continue;
        struct range reach = reaches[output];
        double *values = row_of(weights, output) + (reach.start - weights->firsts[output]);
        sample_filter(values, &place, output, reach);
        normalise(values, reach.length);
        phase++;
    }
    return weights->values;
}

bool weights_of_gaussian(struct weights *weights, struct arena *arena, int inputs, double sigma)
{
    int radius = (int)ceil(3 * sigma), count = 2 * radius + 1;
    *weights = (struct weights){
        inputs,
        inputs,
        count,
        .rows = 1,
        .phases = 1,
        .phase_of = arena_alloc(arena, sizeof(i32)),
        .values = arena_alloc(arena, sizeof(double) * count),
    };
    if (!weights->phase_of || !weights->values)
        return false;
    for (int i = -radius; i <= radius; i++)
        weights->values[radius + i] = exp(-0.5 * i * i / (sigma * sigma));
    normalise(weights->values, count);
    return true;
}

static size_t firsts_bytes(const struct weights *weights)
{
    return weights->firsts ? round_up(sizeof(i32) * weights->outputs, 16) : 0;
}

size_t weights_table_bytes(const struct weights *weights, size_t weight_bytes)
{
    return firsts_bytes(weights) + weight_bytes * weights->rows * padded_taps(weights->count);
}

static struct taps write_firsts(const struct weights *weights, u8 *table, size_t offset)
{
    if (weights->firsts)
        memcpy(table + offset, weights->firsts, sizeof(i32) * weights->outputs);
    return (struct taps){weights->count, !weights->firsts, (i32)offset,
                         (i32)(offset + firsts_bytes(weights))};
}

struct taps weights_write_floats(const struct weights *weights, u8 *table, size_t offset)
{
    struct taps taps = write_firsts(weights, table, offset);
    for (int row = 0; row < weights->rows; row++) {
        const double *ideal = row_of(weights, row);
        float *rounded = (float *)(table + taps.weights) + taps_row(taps, row);
        for (int t = 0; t < taps.count; t++)
            rounded[t] = (float)ideal[t];
    }
    return taps;
}

/* The largest weight takes up what rounding leaves, so flat areas stay flat. Returns the error. */
static double round_row(i16 *rounded, const double *ideal, int count, int shift)
{
    double one = 1 << shift, error = 0;
    int rest = 1 << shift, largest = count / 2;
    for (int t = 0; t < count; t++) {
        rounded[t] = (i16)((int)(ideal[t] * one + 32768.5) - 32768);
        rest -= rounded[t];
        error += fabs(rounded[t] - ideal[t] * one);
        largest = ideal[t] > ideal[largest] ? t : largest;
    }
    rounded[largest] = (i16)(rounded[largest] + rest);
    /* The errors sum to 0, so at worst the positive half of them meets white. */
    return (error + abs(rest)) / 2 / one * 255;
}

struct taps weights_write_fixed(const struct weights *weights, u8 *table, size_t offset,
                                double *error)
{
    struct taps taps = write_firsts(weights, table, offset);
    double largest = 0;
    for (size_t i = 0; i < (size_t)weights->phases * weights->count; i++)
        largest = weights->values[i] > largest ? weights->values[i] : largest;
    taps.shift = RESAMPLE_MAX_SHIFT;
    while (largest * (1 << taps.shift) > INT16_MAX - taps.count)
        taps.shift--;

    *error = 0;
    i16 *rounded = (i16 *)(table + taps.weights);
    for (int row = 0, phase = 0; row < weights->rows; row++) {
        i16 *to = rounded + taps_row(taps, row);
        if (weights->phase_of[row] != phase) {
            memcpy(to, rounded + taps_row(taps, row - weights->period), sizeof *to * taps.count);
            continue;
        }
        *error = fmax(*error, round_row(to, row_of(weights, row), taps.count, taps.shift));
        phase++;
    }
    return taps;
}
