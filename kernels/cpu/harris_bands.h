/*
 * The harris kernel at its usual sizes, a band of rows at a time. Each vector of columns is walked
 * down the band, so what a row hands to the rows below stays in registers.
 */
#pragma once

#include "kernels/cpu/harris_lines.h"

_Static_assert(HARRIS_USUAL_RADIUS == 2, "the loops below have five taps");

#define BAND_ROWS 8
#define BAND_LINE (HARRIS_BAND_COLUMNS + HARRIS_CPU_PADDING)
/* Smoothing moves columns right by this, which aligns two of the five taps of respond(). */
#define BAND_SHIFT 1

struct band {
    float signs[2][BAND_LINE];
    float across[4][BAND_LINE];               /* The last rows that were smoothed across. */
    float smoothed[2 + BAND_ROWS][BAND_LINE]; /* The first two are from the band above. */
    float partial[3][4][BAND_LINE];           /* For each product, its last 4, 3, 2 and 1 summed. */
    float sums[BAND_ROWS][3][BAND_LINE];      /* A row's first line holds its lumas until then. */
};

_Static_assert(sizeof(struct band) <= HARRIS_BAND_BYTES, "the scratch holds a band");

K_FN float smooth_five(const float *weights, float a, float b, float c, float d, float e)
{
    return harris_smooth(harris_smooth(weights[0] * c, weights[1], b, d), weights[2], a, e);
}

K_FN void smooth_band(struct band *restrict band, const float *restrict weights, int columns)
{
#pragma omp simd
    for (int i = START; i < START + (columns & -LANES); i++) {
        float a = band->across[0][i], b = band->across[1][i];
        float c = band->across[2][i], d = band->across[3][i];
        band->smoothed[0][i] = band->smoothed[BAND_ROWS][i];
        band->smoothed[1][i] = band->smoothed[BAND_ROWS + 1][i];
        UNROLL
        for (int row = 0; row < BAND_ROWS; row++) {
            const float *in = &band->sums[row][0][i - BAND_SHIFT];
            float e = smooth_five(weights, in[-2], in[-1], in[0], in[1], in[2]);
            band->smoothed[2 + row][i] = smooth_five(weights, a, b, c, d, e);
            a = b, b = c, c = d, d = e;
        }
        band->across[0][i] = a, band->across[1][i] = b;
        band->across[2][i] = c, band->across[3][i] = d;
    }
}

/* Adds a product to the four windows that it continues, and returns the one that it completes. */
K_FN float add_product(float partial[4], float product)
{
    float complete = partial[0] + product;
    for (int t = 0; t < 3; t++)
        partial[t] = partial[t + 1] + product;
    partial[3] = product;
    return complete;
}

K_FN void sum_band(struct band *restrict band, const float *const *signs, int columns)
{
#pragma GCC ivdep
    for (int i = START; i < START + (columns & -LANES); i++) {
        float partial[3][4];
        UNROLL
        for (int j = 0; j < 12; j++)
            partial[j / 4][j % 4] = band->partial[j / 4][j % 4][i];
        UNROLL
        for (int row = 0; row < BAND_ROWS; row++) {
            float dx = band->smoothed[row + 1][i + 1] - band->smoothed[row + 1][i - 1];
            float dy = band->smoothed[row + 2][i] - band->smoothed[row][i];
            band->sums[row][0][i] = add_product(partial[0], dx * dx);
            band->sums[row][1][i] = add_product(partial[1], dy * dy);
            band->sums[row][2][i] = add_product(partial[2], dx * dy * signs[row][i]);
        }
        UNROLL
        for (int j = 0; j < 12; j++)
            band->partial[j / 4][j % 4][i] = partial[j / 4][j % 4];
    }
}

/* Inlined, its loop would run out of registers for addresses. */
static __attribute__((noinline)) void respond_in_band(float *out, float *greatest,
                                                      const float *sums, int count, float k)
{
    respond(out, greatest, sums, BAND_LINE, count, k, HARRIS_USUAL_RADIUS);
}

K_FN void harris_bands(const struct task *task, struct rect tile, float k, struct band *band,
                       float *greatest)
{
    enum { RADIUS = HARRIS_USUAL_RADIUS };
    struct shape shape = task->src[0].at.shape;
    int margin = harris_margin(RADIUS, RADIUS), end = tile.y + tile.height + margin;
    struct range wanted = {tile.x - margin, tile.width + 2 * margin};
    int first = START + BAND_SHIFT, columns = wanted.length + LANES - 1;
    fill_signs(band->signs[0] + first, band->signs[1] + first, wanted, shape.width);

    for (int top = tile.y - margin; top < end; top += BAND_ROWS) {
        const float *signs[BAND_ROWS];
        for (int row = 0; row < BAND_ROWS; row++) {
            int y = min_int(top + row, end - 1);
            load_line(band->sums[row][0], task->src[0], wanted, y, end);
            signs[row] = band->signs[mirror_direction(y - RADIUS - 1, shape.height) < 0];
        }
        smooth_band(band, (const float *)task->table, columns);
        sum_band(band, signs, columns);
        for (int row = 0, y = top - margin; row < BAND_ROWS && y < end - margin; row++, y++)
            if (y >= tile.y)
                respond_in_band((float *)view_at(task->dst, tile.x, y), greatest,
                                (const float *)band->sums[row] + first + margin, tile.width, k);
    }
}
