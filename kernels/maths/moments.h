/*
 * The moments kernel gathers, for each channel's finite samples, the extremes and the sums that
 * give their mean and deviation. All sums are of integers, so their order does not matter. It
 * writes no pixels.
 */
#pragma once

#include "kernels/maths/order.h"

#define MOMENTS_TILE_ROWS 128

/* The table has one for each channel of floats. A term, v scale + offset, is within ±1. */
struct moments_scale {
    float scale, offset;
};

struct moments_args {
    float unit; /* A float's term, and its square, count in whole parts of 1 / unit. */
};

struct channel_sums {
    u32 least_inverted, greatest; /* Keys. Both start at 0 and only grow. */
    u32 count, padding;
    u64 sum, squares; /* For floats, `sum` is signed. */
};

/* One for each channel follows the tally's head. */
K_FN GLOBAL struct channel_sums *tally_sums(GLOBAL struct tally *tally)
{
    return (GLOBAL struct channel_sums *)(tally + 1);
}

K_FN struct channel_sums sums_join(struct channel_sums a, struct channel_sums b)
{
    struct channel_sums both = {a.least_inverted > b.least_inverted ? a.least_inverted
                                                                    : b.least_inverted,
                                a.greatest > b.greatest ? a.greatest : b.greatest,
                                a.count + b.count,
                                0,
                                a.sum + b.sum,
                                a.squares + b.squares};
    return both;
}

/* Of channel c of the pixels `part`, which may be empty. */
K_FN struct channel_sums sums_of(const struct task *task, float unit, struct rect part, i32 c,
                                 i32 type)
{
    struct view src = task->src[0];
    struct moments_scale by = {0};
    if (type == SAMPLE_F32)
        by = ((GLOBAL const struct moments_scale *)task->table)[c];
    struct channel_sums all = {0};
    for (i32 y = part.y; y < part.y + part.height; y++) {
        GLOBAL const u8 *row = view_at(src, part.x, y);
        for (i32 x = 0; x < part.width; x++) {
            u32 level = load_level(row, x * src.at.shape.channels + c, type);
            if (!level_is_finite(level, type))
                continue;
            u32 key = key_of_level(level, type);
            struct channel_sums one = {~key, key, 1, 0, level, (u64)level * level};
            if (type == SAMPLE_F32) {
                float term = fmaf(bits_float(level), by.scale, by.offset);
                one.sum = (u64)(i64)(term * unit);
                one.squares = (u64)(i64)(term * term * unit);
            }
            all = sums_join(all, one);
        }
    }
    return all;
}
