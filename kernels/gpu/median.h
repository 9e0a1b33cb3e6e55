#pragma once

#include "kernels/gpu/window.h"
#include "kernels/gpu/window3.h"
#include "kernels/maths/median.h"

#define KEYS u32
#define KEYS_MIN word_min
#define KEYS_MAX word_max
#define KEYS_OTHER(a, b, least, kind) word_max(a, b, kind)
#include "kernels/maths/median_network.h"

/* `corner` is the top left word of the first window. */
K_FN void median_by_network(u32 *medians, SHARED const u32 *corner, i32 step, i32 radius, i32 kind)
{
    i32 side = 2 * radius + 1;
    u32 rows[(MEDIAN_ROWS + 2 * MEDIAN_NETWORK_RADIUS) * MEDIAN_NETWORK_SIDE];
    UNROLL
    for (i32 i = 0; i < (MEDIAN_ROWS + 2 * radius) * side; i++)
        rows[i] = corner[i / side * WINDOW_TILE_COLUMNS + i % side * step];
    median_network(medians, rows, radius, kind);
}

/*
 * From the highest bit down, a bit stays set if most of the window reaches the key so far. A sample
 * that is clamped between that key and the one below adds 1 to a sum if it does, in each half.
 */
K_FN void median_by_counting(u32 *medians, SHARED const u32 *corner, i32 step, i32 radius, i32 bits,
                             i32 kind)
{
    i32 side = 2 * radius + 1;
    u32 ones = kind == SAMPLE_F32 ? 1u : 0x10001u;
    UNROLL
    for (i32 i = 0; i < MEDIAN_ROWS; i++)
        medians[i] = 0;
    for (i32 bit = bits - 1; bit >= 0; bit--) {
        u32 trials[MEDIAN_ROWS], sums[MEDIAN_ROWS];
        UNROLL
        for (i32 i = 0; i < MEDIAN_ROWS; i++) {
            trials[i] = medians[i] | ones << bit;
            /* A majority then carries into bit 8. */
            sums[i] =
                (u32)(255 - median_rank(radius)) * ones - (u32)(side * side) * (trials[i] - ones);
        }
#pragma unroll 1
        for (i32 x = 0; x < side; x++) {
            SHARED const u32 *words = corner + x * step;
#pragma unroll 4
            for (i32 y = 0; y < side; y++, words += WINDOW_TILE_COLUMNS) {
                UNROLL
                for (i32 i = 0; i < MEDIAN_ROWS; i++)
                    sums[i] +=
                        word_min(word_max(words[i * WINDOW_TILE_COLUMNS], trials[i] - ones, kind),
                                 trials[i], kind);
            }
        }
        UNROLL
        for (i32 i = 0; i < MEDIAN_ROWS; i++)
            medians[i] |= (sums[i] >> 8 & ones) << bit;
    }
}

K_FN void median_tile(struct task task, i32 radius, i32 kind, SHARED u32 *tile)
{
    struct window_column column = window_load(task, radius, 0, kind, tile);
#pragma unroll 1
    for (i32 y = 0; y < min_int(column.rows, WINDOW_TILE_WORDS); y += MEDIAN_ROWS) {
        SHARED const u32 *corner =
            column.words + (y - radius) * WINDOW_TILE_COLUMNS - radius * column.step;
        u32 medians[MEDIAN_ROWS];
        if (radius == 1)
            median_by_network(medians, corner, column.step, 1, kind);
        else if (radius == 2)
            median_by_network(medians, corner, column.step, 2, kind);
        else
            median_by_counting(medians, corner, column.step, radius,
                               key_bits(task.dst.at.shape.type), kind);
        window_store(task.dst, column, y, medians, MEDIAN_ROWS, kind);
    }
}

K_ENTRY void k_median(TASK_PARAMETERS, struct median_args args)
{
    SHARED_ARRAY u32 tile[WINDOW_TILE_SIZE];
    median_tile(TASK, args.radius, SAMPLE_U16, tile);
}

K_ENTRY void k_median_floats(TASK_PARAMETERS, struct median_args args)
{
    SHARED_ARRAY u32 tile[WINDOW_TILE_SIZE];
    median_tile(TASK, args.radius, SAMPLE_F32, tile);
}

K_ENTRY void k_median3(TASK_PARAMETERS, struct median_args args)
{
    struct window3 window;
    if (!window3_load(&window, TASK, 0))
        return;
    UNROLL
    for (i32 half_word = 0; half_word < 8; half_word++) {
        u32 keys[WINDOW3_KEYS], medians[WINDOW3_ROWS];
        window3_keys(keys, &window, half_word / 2, half_word % 2);
        median_network(medians, keys, 1, SAMPLE_U16);
        window3_put(&window, half_word / 2, half_word % 2, medians, 0);
    }
    window3_store(&window, frame.dst.stride);
}
