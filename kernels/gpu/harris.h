#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/harris.h"

/* A row of values that neighbouring threads exchange, with room to read past both ends. */
#define HARRIS_LINE (GPU_GROUP_SIZE + 2 * HARRIS_MAX_RADIUS + 2)
#define HARRIS_LINES 5

/* Moves a column's recent values up by one. With a constant count, they stay in registers. */
K_FN void harris_push(float *recent, i32 count, float value)
{
    for (i32 i = 0; i + 1 < count; i++)
        recent[i] = recent[i + 1];
    recent[count - 1] = value;
}

K_FN float harris_push_and_sum(float *recent, i32 count, float value)
{
    harris_push(recent, count, value);
    float sum = recent[0];
    for (i32 i = 1; i < count; i++)
        sum += recent[i];
    return sum;
}

K_FN float harris_sum_across(SHARED const float *centre, i32 radius)
{
    float sum = centre[-radius];
    for (i32 i = 1 - radius; i <= radius; i++)
        sum += centre[i];
    return sum;
}

K_FN float harris_load(struct view src, i32 x, i32 y)
{
    struct shape shape = src.at.shape;
    return harris_luma(view_at(src, x, mirror(y, shape.height)), 0, shape.type, shape.channels);
}

/*
 * Each thread walks down one column of the tile or its margins, and returns its greatest response.
 * What it computes before enough rows have come, or too near the group's sides, is never stored.
 */
K_FN float harris_column(struct task task, float k, i32 smooth, i32 window, SHARED float *lines)
{
    struct view src = task.src[0];
    struct shape shape = src.at.shape;
    i32 margin = harris_margin(smooth, window);
    struct rect tile =
        group_tile(task.rect, GPU_GROUP_SIZE - 2 * margin, harris_tile_height(margin));
    i32 x = tile.x - margin + group_thread(), end = tile.height ? tile.y + tile.height + margin : 0;
    i32 source_x = mirror(min_int(x, tile.x + tile.width + margin - 1), shape.width);
    bool stores = (u32)(x - tile.x) < (u32)tile.width;
    float direction = mirror_direction(x, shape.width), greatest = -INFINITY;
    SHARED float *lumas = lines + HARRIS_MAX_RADIUS + 1 + group_thread();
    SHARED float *smoothed = lumas + HARRIS_LINE, *sums = smoothed + HARRIS_LINE;

    float weights[HARRIS_MAX_RADIUS + 1], across[HARRIS_MAX_SIDE] = {0}, down[3] = {0};
    float xx[HARRIS_MAX_SIDE] = {0}, yy[HARRIS_MAX_SIDE] = {0}, xy[HARRIS_MAX_SIDE] = {0};
    for (i32 i = 0; i <= smooth; i++)
        weights[i] = tile.height ? ((GLOBAL const float *)task.table)[i] : 0.0f;

    i32 y = tile.height ? tile.y - margin : 0;
    float own = y < end ? harris_load(src, source_x, y) : 0.0f;
    for (; y < end; y++) {
        /* Asked for a row early, so that it arrives while this one is worked on. */
        float next = harris_load(src, source_x, min_int(y + 1, end - 1));
        *lumas = own;
        *smoothed = down[2];
        group_barrier();

        float value = weights[0] * own;
        for (i32 i = 1; i <= smooth; i++)
            value = harris_smooth(value, weights[i], lumas[-i], lumas[i]);
        harris_push(across, 2 * smooth + 1, value);
        value = weights[0] * across[smooth];
        for (i32 i = 1; i <= smooth; i++)
            value = harris_smooth(value, weights[i], across[smooth - i], across[smooth + i]);
        harris_push(down, 3, value);

        float dx = smoothed[1] - smoothed[-1], dy = down[2] - down[0];
        float flip = direction * mirror_direction(y - smooth - 1, shape.height);
        sums[0] = harris_push_and_sum(xx, 2 * window + 1, dx * dx);
        sums[HARRIS_LINE] = harris_push_and_sum(yy, 2 * window + 1, dy * dy);
        sums[2 * HARRIS_LINE] = harris_push_and_sum(xy, 2 * window + 1, dx * dy * flip);
        group_barrier();

        if (stores && y - margin >= tile.y) {
            float response = harris_response(harris_sum_across(sums, window),
                                             harris_sum_across(sums + HARRIS_LINE, window),
                                             harris_sum_across(sums + 2 * HARRIS_LINE, window), k);
            *(GLOBAL float *)view_at(task.dst, x, y - margin) = canonical(response);
            greatest = harris_greatest(greatest, response);
        }
        own = next;
    }
    return greatest;
}

K_FN void harris_tile(struct task task, float k, i32 smooth, i32 window, SHARED float *lines,
                      SHARED u32 *greatest)
{
    task.dst = view_known_as(task.dst, SAMPLE_F32, 1);
    if (group_thread() == 0)
        *greatest = 0;
    group_barrier();
    atomic_raise(greatest, key_of_float(harris_column(task, k, smooth, window, lines)));
    group_barrier();
    if (group_thread() == 0 && task.tally)
        atomic_raise(&task.tally->greatest, *greatest);
}

K_ENTRY void k_harris(TASK_PARAMETERS, struct harris_args args)
{
    SHARED_ARRAY float lines[HARRIS_LINES * HARRIS_LINE];
    SHARED_ARRAY u32 greatest[1];
    harris_tile(TASK, args.k, args.smooth_radius, args.window_radius, lines, greatest);
}

K_ENTRY void k_harris_usual(TASK_PARAMETERS, struct harris_args args)
{
    SHARED_ARRAY float lines[HARRIS_LINES * HARRIS_LINE];
    SHARED_ARRAY u32 greatest[1];
    harris_tile(TASK, args.k, HARRIS_USUAL_RADIUS, HARRIS_USUAL_RADIUS, lines, greatest);
}

K_ENTRY void k_harris_usual_rgb8(TASK_PARAMETERS, struct harris_args args)
{
    SHARED_ARRAY float lines[HARRIS_LINES * HARRIS_LINE];
    SHARED_ARRAY u32 greatest[1];
    harris_tile(task_known_as(TASK, SAMPLE_U8, 3), args.k, HARRIS_USUAL_RADIUS, HARRIS_USUAL_RADIUS,
                lines, greatest);
}
