/*
 * The subpixel kernel moves each peak of its table to where the edges around it meet, and writes
 * the offset as a pixel of two floats. Pixels and peaks pair up in reading order.
 *
 * Each pixel has an edge: the line through it at right angles to its gradient. As in Förstner's
 * operator, a step goes to the point that is nearest to all of those, by least squares. An edge
 * counts by the length of its gradient; the usual square would pull the tip of a blurred corner
 * inward. It counts for less if it passes far from the point, by Tukey's biweight, with a cutoff
 * that follows the blur. So the window can be large, which averages noise, and yet the next corner
 * does not pull.
 *
 * Each stage below is the work of one GPU thread, or of one vector lane.
 */
#pragma once

#include "kernels/maths/harris.h"

/* The window is round, and lies within this square while the point is within 1 of its middle. */
#define SUBPIXEL_SIDE 32
#define SUBPIXEL_RADIUS 15.5f
#define SUBPIXEL_MIDDLE 15.5f
/* Gradients are Sobel's, of 5 x 5. */
#define SUBPIXEL_MARGIN 2
#define SUBPIXEL_LUMA_SIDE (SUBPIXEL_SIDE + 2 * SUBPIXEL_MARGIN)
#define SUBPIXEL_BAND_ROWS 4
#define SUBPIXEL_BANDS (SUBPIXEL_SIDE / SUBPIXEL_BAND_ROWS)

#define SUBPIXEL_MAX_STEPS 16
#define SUBPIXEL_LAST_STEP 0.003f
/* See subpixel_follow(). On a photo, these save three in five takings of gradients. */
#define SUBPIXEL_LONG_STEP 0.1f
#define SUBPIXEL_MAX_LAG 4.0f
/*
 * The cutoff, in root mean squares of the edges' distances. Less adds error on blurred corners, and
 * more takes in the next edge of a board whose squares are 8 pixels wide.
 */
#define SUBPIXEL_CUTOFF 3.8f
/* How far past harris_margin() blur can move a peak from its corner. */
#define SUBPIXEL_BLUR_REACH 3
/* Edges that meet at less than about a degree fix no point. */
#define SUBPIXEL_MIN_SINE 0.02f

struct subpixel_args {
    i32 count;  /* Of peaks; the last row may have more pixels. */
    i32 margin; /* The harris_margin() of the response, within which a peak has its edges. */
};

struct subpixel_search {
    i32 peak_x, peak_y;
    float x, y;      /* The point, from the peak. */
    i32 left, top;   /* The window's first pixel, from the peak. */
    float tightness; /* 1 over the square of the cutoff. */
    i32 steps_left;
    i32 has_moved; /* The window, so that its gradients must be taken anew. */
};

/* Weighted sums of products of an edge's unit normal (x, y) and its distance d from the point. */
enum { SUM_XX, SUM_YY, SUM_XY, SUM_XD, SUM_YD, SUM_DD, SUBPIXEL_SUMS };

struct subpixel_window {
    float luma[SUBPIXEL_LUMA_SIDE][SUBPIXEL_LUMA_SIDE];
    float normal_x[SUBPIXEL_SIDE][SUBPIXEL_SIDE], normal_y[SUBPIXEL_SIDE][SUBPIXEL_SIDE];
    float length[SUBPIXEL_SIDE][SUBPIXEL_SIDE]; /* Of the gradient. */
    float sums[SUBPIXEL_SUMS][SUBPIXEL_BANDS][SUBPIXEL_SIDE];
    /* The odd length puts each row's items in other banks of a GPU's local memory. */
    float column_sums[SUBPIXEL_SUMS][SUBPIXEL_SIDE + 1], totals[SUBPIXEL_SUMS];
    struct subpixel_search search;
};

/* The search for that pixel of the result. One that has no peak is over at once. */
K_FN struct subpixel_search subpixel_begin(const struct task *task,
                                           const struct subpixel_args *args, i32 x, i32 y)
{
    i32 index = y * task->dst.at.shape.width + x;
    u32 position =
        index < args->count ? ((GLOBAL const struct peak *)task->table)[index].position : 0;
    struct subpixel_search search;
    search.peak_x = (i32)(position & 0xffff);
    search.peak_y = (i32)(position >> 16);
    search.x = search.y = 0.0f;
    search.left = search.top = -(i32)SUBPIXEL_MIDDLE;
    search.tightness = 1.0f / (float)(args->margin * args->margin);
    search.steps_left = index < args->count ? SUBPIXEL_MAX_STEPS : 0;
    search.has_moved = 1;
    return search;
}

/* The luma of the whole window starts at (left, top), which may lie outside the picture. */
K_FN struct rect subpixel_luma_rect(struct subpixel_search search)
{
    return rect_grow(make_rect(search.peak_x + search.left, search.peak_y + search.top,
                               SUBPIXEL_SIDE, SUBPIXEL_SIDE),
                     SUBPIXEL_MARGIN, SUBPIXEL_MARGIN);
}

/* Outside the picture it is NaN, and so is any gradient that is made from it. */
K_FN float subpixel_luma(struct view src, i32 x, i32 y)
{
    if (!shape_holds(src.at.shape, x, y))
        return bits_float(0x7fc00000u);
    return harris_luma(view_at(src, x, y), 0, src.at.shape.type, src.at.shape.channels);
}

K_FN float sobel_smooth(const float *v)
{
    return fmaf(6.0f, v[2], fmaf(4.0f, v[1] + v[3], v[0] + v[4]));
}

K_FN float sobel_slope(const float *v)
{
    return fmaf(2.0f, v[3] - v[1], v[4] - v[0]);
}

/*
 * 1 / sqrt(value) within 0.2%, by one of Newton's steps from a guess at its bits. The error changes
 * only an edge's weight, never its direction. It is finite for 0.
 */
K_FN float rough_inverse_root(float value)
{
    float guess = bits_float(0x5f3759dfu - (float_bits(value) >> 1));
    return guess * fmaf(-0.5f * value * guess, guess, 1.5f);
}

K_FN void subpixel_take_gradients(SHARED struct subpixel_window *window, i32 band, i32 column)
{
    float smooth[SUBPIXEL_BAND_ROWS + 2 * SUBPIXEL_MARGIN];
    float slope[SUBPIXEL_BAND_ROWS + 2 * SUBPIXEL_MARGIN];
    UNROLL
    for (i32 j = 0; j < SUBPIXEL_BAND_ROWS + 2 * SUBPIXEL_MARGIN; j++) {
        float taps[5];
        UNROLL
        for (i32 i = 0; i < 5; i++)
            taps[i] = window->luma[band * SUBPIXEL_BAND_ROWS + j][column + i];
        smooth[j] = sobel_smooth(taps);
        slope[j] = sobel_slope(taps);
    }
    UNROLL
    for (i32 j = 0; j < SUBPIXEL_BAND_ROWS; j++) {
        i32 row = band * SUBPIXEL_BAND_ROWS + j;
        float gx = sobel_smooth(slope + j), gy = sobel_slope(smooth + j);
        float square = fmaf(gx, gx, gy * gy), inverse = rough_inverse_root(square);
        bool has_edge = square > 0.0f; /* Nor is it NaN. */
        window->normal_x[row][column] = has_edge ? gx * inverse : 0.0f;
        window->normal_y[row][column] = has_edge ? gy * inverse : 0.0f;
        window->length[row][column] = has_edge ? square * inverse : 0.0f;
    }
}

K_FN void subpixel_sum_band(SHARED struct subpixel_window *window, struct subpixel_search search,
                            i32 band, i32 column)
{
    float sums[SUBPIXEL_SUMS] = {0.0f};
    float u = (float)(search.left + column) - search.x;
    float first_v = (float)(search.top + band * SUBPIXEL_BAND_ROWS) - search.y;
    float room = fmaf(-u, u, SUBPIXEL_RADIUS * SUBPIXEL_RADIUS);
    UNROLL
    for (i32 j = 0; j < SUBPIXEL_BAND_ROWS; j++) {
        i32 row = band * SUBPIXEL_BAND_ROWS + j;
        float v = first_v + (float)j;
        float x = window->normal_x[row][column], y = window->normal_y[row][column];
        float d = fmaf(x, u, y * v), near = max_float(0.0f, fmaf(-search.tightness, d * d, 1.0f));
        float weight =
            near * near * max_float(0.0f, fmaf(-v, v, room)) * window->length[row][column];
        sums[SUM_XX] = fmaf(weight * x, x, sums[SUM_XX]);
        sums[SUM_YY] = fmaf(weight * y, y, sums[SUM_YY]);
        sums[SUM_XY] = fmaf(weight * x, y, sums[SUM_XY]);
        sums[SUM_XD] = fmaf(weight * x, d, sums[SUM_XD]);
        sums[SUM_YD] = fmaf(weight * y, d, sums[SUM_YD]);
        sums[SUM_DD] = fmaf(weight, d * d, sums[SUM_DD]);
    }
    UNROLL
    for (i32 sum = 0; sum < SUBPIXEL_SUMS; sum++)
        window->sums[sum][band][column] = sums[sum];
}

K_FN void subpixel_sum_column(SHARED struct subpixel_window *window, i32 sum, i32 column)
{
    float total = window->sums[sum][0][column];
    UNROLL
    for (i32 band = 1; band < SUBPIXEL_BANDS; band++)
        total += window->sums[sum][band][column];
    window->column_sums[sum][column] = total;
}

K_FN void subpixel_sum_row(SHARED struct subpixel_window *window, i32 sum)
{
    float parts[4] = {0.0f};
    UNROLL
    for (i32 column = 0; column < SUBPIXEL_SIDE; column++)
        parts[column % 4] += window->column_sums[sum][column];
    window->totals[sum] = (parts[0] + parts[2]) + (parts[1] + parts[3]);
}

/*
 * New gradients cost as much as two steps. So while the point still travels, the square may lag
 * and cut the rim of the window, where the weights are small.
 */
K_FN void subpixel_follow(SHARED struct subpixel_search *search, float step_squared)
{
    float lag = step_squared > SUBPIXEL_LONG_STEP * SUBPIXEL_LONG_STEP ? SUBPIXEL_MAX_LAG : 1.0f;
    search->has_moved = fabsf(search->x - (float)search->left - SUBPIXEL_MIDDLE) > lag ||
                        fabsf(search->y - (float)search->top - SUBPIXEL_MIDDLE) > lag;
    if (!search->has_moved)
        return;
    search->left = (i32)floorf(search->x - SUBPIXEL_MIDDLE + 0.5f);
    search->top = (i32)floorf(search->y - SUBPIXEL_MIDDLE + 0.5f);
}

/* A search that finds no meeting point near its peak, and inside the picture, ends on the peak. */
K_FN void subpixel_step(SHARED struct subpixel_window *window, struct shape picture, i32 margin)
{
    /* As means, their products stay within a float's range whatever the samples' scale. */
    float sums[SUBPIXEL_SUMS], scale = 1.0f / (window->totals[SUM_XX] + window->totals[SUM_YY]);
    UNROLL
    for (i32 sum = 0; sum < SUBPIXEL_SUMS; sum++)
        sums[sum] = window->totals[sum] * scale;
    float determinant = fmaf(sums[SUM_XX], sums[SUM_YY], -sums[SUM_XY] * sums[SUM_XY]);
    float dx = fmaf(sums[SUM_YY], sums[SUM_XD], -sums[SUM_XY] * sums[SUM_YD]) / determinant;
    float dy = fmaf(sums[SUM_XX], sums[SUM_YD], -sums[SUM_XY] * sums[SUM_XD]) / determinant;

    SHARED struct subpixel_search *search = &window->search;
    float x = search->x + dx, y = search->y + dy, reach = (float)(margin + SUBPIXEL_BLUR_REACH);
    bool is_found = 4.0f * determinant >= SUBPIXEL_MIN_SINE * SUBPIXEL_MIN_SINE &&
                    fmaf(x, x, y * y) <= reach * reach;
    i32 column = is_found ? (i32)floorf(x + 0.5f) : 0, row = is_found ? (i32)floorf(y + 0.5f) : 0;
    is_found &= shape_holds(picture, search->peak_x + column, search->peak_y + row);
    search->x = is_found ? x : 0.0f;
    search->y = is_found ? y : 0.0f;
    float step_squared = fmaf(dx, dx, dy * dy);
    subpixel_follow(search, step_squared);
    bool goes_on =
        is_found && (search->has_moved || step_squared > SUBPIXEL_LAST_STEP * SUBPIXEL_LAST_STEP);
    /* Of the edges' distances, after the step. */
    float mean_square = sums[SUM_DD] - fmaf(dx, sums[SUM_XD], dy * sums[SUM_YD]);
    search->tightness = 1.0f / (SUBPIXEL_CUTOFF * SUBPIXEL_CUTOFF * mean_square);
    search->steps_left = goes_on ? search->steps_left - 1 : 0;
}

K_FN void subpixel_store(struct view dst, i32 x, i32 y, struct subpixel_search search)
{
    GLOBAL float *offset = (GLOBAL float *)view_at(dst, x, y);
    offset[0] = search.x;
    offset[1] = search.y;
}
