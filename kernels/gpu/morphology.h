#pragma once

#include "kernels/gpu/window.h"
#include "kernels/gpu/window3.h"
#include "kernels/maths/morphology.h"

/*
 * A thread keeps the least word of each row of its column, over a width that grows as the shape's
 * rows are taken from its top and bottom to its middle. Dilating is eroding the inverted keys.
 */
K_FN void morphology_tile(struct task task, const struct morphology_args *args, i32 kind,
                          SHARED u32 *tile)
{
    u32 flip = args->dilates ? ~0u : 0u;
    struct window_column column = window_load(task, args->radius, flip, kind, tile);
    if (!column.rows)
        return;
    u32 least[WINDOW_TILE_WORDS], rows[WINDOW_TILE_WORDS + 2 * WINDOW_MAX_RADIUS];
    UNROLL
    for (i32 y = -WINDOW_MAX_RADIUS; y < WINDOW_TILE_WORDS + WINDOW_MAX_RADIUS; y++)
        rows[WINDOW_MAX_RADIUS + y] = y >= -args->radius && y < WINDOW_TILE_WORDS + args->radius
                                          ? column.words[y * WINDOW_TILE_COLUMNS]
                                          : 0;
    UNROLL
    for (i32 y = 0; y < WINDOW_TILE_WORDS; y++)
        least[y] = ~0u;

    u32 *middle = rows + WINDOW_MAX_RADIUS;
    i32 reached = 0;
    UNROLL
    for (i32 away = WINDOW_MAX_RADIUS; away >= 0; away--) {
        if (away > args->radius)
            continue;
#pragma unroll 1
        for (; reached < args->reach[away]; reached++) {
            SHARED const u32 *left = column.words - (reached + 1) * column.step;
            SHARED const u32 *right = column.words + (reached + 1) * column.step;
            UNROLL
            for (i32 y = -away; y < WINDOW_TILE_WORDS + away; y++)
                middle[y] = word_min(word_min(middle[y], left[y * WINDOW_TILE_COLUMNS], kind),
                                     right[y * WINDOW_TILE_COLUMNS], kind);
        }
        UNROLL
        for (i32 y = 0; y < WINDOW_TILE_WORDS; y++)
            least[y] = word_min(word_min(least[y], middle[y - away], kind), middle[y + away], kind);
    }
    UNROLL
    for (i32 y = 0; y < WINDOW_TILE_WORDS; y++)
        least[y] ^= flip;
    window_store(task.dst, column, 0, least, WINDOW_TILE_WORDS, kind);
}

K_ENTRY void k_morphology(TASK_PARAMETERS, struct morphology_args args)
{
    SHARED_ARRAY u32 tile[WINDOW_TILE_SIZE];
    morphology_tile(TASK, &args, SAMPLE_U16, tile);
}

K_ENTRY void k_morphology_floats(TASK_PARAMETERS, struct morphology_args args)
{
    SHARED_ARRAY u32 tile[WINDOW_TILE_SIZE];
    morphology_tile(TASK, &args, SAMPLE_F32, tile);
}

K_ENTRY void k_morphology3(TASK_PARAMETERS, struct morphology_args args)
{
    u32 flip = args.dilates ? ~0u : 0u;
    struct window3 window;
    if (!window3_load(&window, TASK, flip))
        return;
    UNROLL
    for (i32 half_word = 0; half_word < 8; half_word++) {
        u32 keys[WINDOW3_KEYS], whole[WINDOW3_ROWS + 2], outer[WINDOW3_ROWS + 2];
        u32 least[WINDOW3_ROWS];
        window3_keys(keys, &window, half_word / 2, half_word % 2);
        UNROLL
        for (i32 y = 0; y < WINDOW3_ROWS + 2; y++) {
            whole[y] = min_halves(min_halves(keys[3 * y], keys[3 * y + 1]), keys[3 * y + 2]);
            outer[y] = args.reach[1] ? whole[y] : keys[3 * y + 1];
        }
        UNROLL
        for (i32 y = 0; y < WINDOW3_ROWS; y++)
            least[y] = min_halves(min_halves(outer[y], whole[y + 1]), outer[y + 2]);
        window3_put(&window, half_word / 2, half_word % 2, least, flip);
    }
    window3_store(&window, frame.dst.stride);
}
