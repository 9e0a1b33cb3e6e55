#include "kernels/cpu/atomic.h"
#include "kernels/cpu/harris_bands.h"
#include "kernels/cpu/harris_lines.h"
#include "kernels/host/kernels.h"

/*
 * A tile is walked down row by row, with each stage keeping a ring of its latest lines. What the
 * loops make of a line's ends is never used.
 */
typedef float line[HARRIS_CPU_LINE];

K_FN void smooth_across(float *restrict out, const float *restrict in, const float *weights,
                        int radius, int columns)
{
#pragma omp simd
    for (int i = START; i < START + (columns & -LANES); i++) {
        float value = weights[0] * in[i];
        UNROLL
        for (int t = 1; t <= radius; t++)
            value = harris_smooth(value, weights[t], in[i - t], in[i + t]);
        out[i] = value;
    }
}

/* `rows` runs from the oldest to the newest. */
K_FN void smooth_down(float *restrict out, float *const *rows, const float *weights, int radius,
                      int columns)
{
#pragma omp simd
    for (int i = START; i < START + (columns & -LANES); i++) {
        float value = weights[0] * rows[radius][i];
        UNROLL
        for (int t = 1; t <= radius; t++)
            value = harris_smooth(value, weights[t], rows[radius - t][i], rows[radius + t][i]);
        out[i] = value;
    }
}

/* Stores the newest products, which are three lines, and sums each kind down the window. */
K_FN void sum_products_down(line *restrict sums, float *const *products, float *const *smoothed,
                            const float *flips, int radius, int columns)
{
    int newest = 2 * radius;
#pragma omp simd
    for (int i = START; i < START + (columns & -LANES); i++) {
        float dx = smoothed[1][i + 1] - smoothed[1][i - 1], dy = smoothed[2][i] - smoothed[0][i];
        float xx = dx * dx, yy = dy * dy, xy = dx * dy * flips[i];
        float sum_xx = radius ? products[0][i] : -0.0f;
        float sum_yy = radius ? products[0][HARRIS_CPU_LINE + i] : -0.0f;
        float sum_xy = radius ? products[0][2 * HARRIS_CPU_LINE + i] : -0.0f;
        UNROLL
        for (int t = 1; t < newest; t++) {
            sum_xx += products[t][i];
            sum_yy += products[t][HARRIS_CPU_LINE + i];
            sum_xy += products[t][2 * HARRIS_CPU_LINE + i];
        }
        products[newest][i] = xx;
        products[newest][HARRIS_CPU_LINE + i] = yy;
        products[newest][2 * HARRIS_CPU_LINE + i] = xy;
        sums[0][i] = sum_xx + xx;
        sums[1][i] = sum_yy + yy;
        sums[2][i] = sum_xy + xy;
    }
}

/* Makes the oldest line of a ring its newest, and returns it. */
K_FN float *turn_ring(float **ring, int count)
{
    float *oldest = ring[0];
    for (int i = 0; i + 1 < count; i++)
        ring[i] = ring[i + 1];
    return ring[count - 1] = oldest;
}

K_FN void take_ring(float **ring, int count, int lines_each, line **next)
{
    for (int i = 0; i < count; i++, *next += lines_each)
        ring[i] = **next;
}

K_FN void harris_tile(const struct task *task, struct rect tile, float k, int smooth, int window,
                      line *lines, float *greatest)
{
    struct view src = task->src[0];
    struct shape shape = src.at.shape;
    int margin = harris_margin(smooth, window), end = tile.y + tile.height + margin;
    struct range wanted = {tile.x - margin, tile.width + 2 * margin};
    int columns = wanted.length + LANES - 1;
    float weights[HARRIS_MAX_RADIUS + 1];
    memcpy(weights, task->table, sizeof *weights * (smooth + 1));

    float *lumas = lines[0], *upright = lines[1], *flipped = lines[2];
    line *sums = lines + 3, *next = lines + 6;
    float *across[HARRIS_MAX_SIDE], *smoothed[3], *products[HARRIS_MAX_SIDE];
    take_ring(across, 2 * smooth + 1, 1, &next);
    take_ring(smoothed, 3, 1, &next);
    take_ring(products, 2 * window + 1, 3, &next);
    fill_signs(upright + START, flipped + START, wanted, shape.width);

    for (int y = tile.y - margin; y < end; y++) {
        load_line(lumas, src, wanted, y, end);
        smooth_across(turn_ring(across, 2 * smooth + 1), lumas, weights, smooth, columns);
        if (y - 2 * smooth < tile.y - margin)
            continue;
        smooth_down(turn_ring(smoothed, 3), across, weights, smooth, columns);
        turn_ring(products, 2 * window + 1);
        bool is_flipped = mirror_direction(y - smooth - 1, shape.height) < 0;
        sum_products_down(sums, products, smoothed, is_flipped ? flipped : upright, window,
                          columns);
        if (y + 2 < end && y + 2 - margin >= tile.y)
            prefetch(view_at(task->dst, tile.x, y + 2 - margin), tile.width * (int)sizeof(float));
        if (y - margin >= tile.y)
            respond((float *)view_at(task->dst, tile.x, y - margin), greatest,
                    sums[0] + START + margin, HARRIS_CPU_LINE, tile.width, k, window);
    }
}

static void raise_greatest(struct tally *tally, const float *values, int count)
{
    u32 greatest = 0;
    for (int i = 0; i < count; i++)
        greatest = key_of_float(values[i]) > greatest ? key_of_float(values[i]) : greatest;
    atomic_raise(&tally->greatest, greatest);
}

void TIERED(cpu_harris)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct harris_args *args = kernel_args;
    struct rect rect = task->rect;
    /* Bands trade the L1 cache for fewer loads and stores, of which narrower vectors need more. */
    bool in_bands = VECTOR_BYTES == 32 && harris_is_usual(args);
    int columns = in_bands ? HARRIS_BAND_COLUMNS : HARRIS_CPU_COLUMNS;
    int widest = (columns - 2 * harris_margin(args->smooth_radius, args->window_radius)) & -LANES;
    int width = (divide_up(rect.width, divide_up(rect.width, widest)) + LANES - 1) & -LANES;
    _Alignas(64) float greatest[HARRIS_BAND_COLUMNS];
    for (int i = 0; i < width; i++)
        greatest[i] = -INFINITY;
    /* Leftovers could be denormals, which are slow to compute with. */
    memset(scratch, 0, in_bands ? sizeof(struct band) : sizeof(line) * harris_cpu_lines(args));

    for (int x = rect.x; x < rect.x + rect.width; x += width) {
        struct rect tile = rect_intersect(rect, make_rect(x, rect.y, width, rect.height));
        if (in_bands)
            harris_bands(task, tile, args->k, scratch, greatest);
        else if (harris_is_usual(args))
            harris_tile(task, tile, args->k, HARRIS_USUAL_RADIUS, HARRIS_USUAL_RADIUS, scratch,
                        greatest);
        else
            harris_tile(task, tile, args->k, args->smooth_radius, args->window_radius, scratch,
                        greatest);
    }
    if (task->tally)
        raise_greatest(task->tally, greatest, width);
}
