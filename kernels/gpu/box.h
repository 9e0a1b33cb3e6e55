#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/box.h"

#define BOX_TOTALS (16 * 17)

#define BOX_SUM u32
#define BOX_MEAN mean_narrow
#define BOX_COLUMNS BOX_NARROW_COLUMNS
#define BOX_SPAN BOX_NARROW_SPAN
#define BOX(name) box_narrow_##name
#include "kernels/gpu/box_tile.h"

#define BOX_SUM u64
#define BOX_MEAN mean_wide
#define BOX_COLUMNS BOX_WIDE_COLUMNS
#define BOX_SPAN BOX_WIDE_SPAN
#define BOX(name) box_wide_##name
#include "kernels/gpu/box_tile.h"

K_ENTRY void k_box(TASK_PARAMETERS, struct box_args args)
{
    SHARED_ARRAY u32 totals[4 * BOX_TOTALS], prefix[4 * BOX_NARROW_SPAN];
    box_narrow_tile(TASK, args.radius, totals, prefix);
}

K_ENTRY void k_box_rgb8(TASK_PARAMETERS, struct box_args args)
{
    SHARED_ARRAY u32 totals[3 * BOX_TOTALS], prefix[3 * BOX_NARROW_SPAN];
    box_narrow_tile(task_known_as(TASK, SAMPLE_U8, 3), args.radius, totals, prefix);
}

K_ENTRY void k_box_wide(TASK_PARAMETERS, struct box_args args)
{
    SHARED_ARRAY u64 totals[4 * BOX_TOTALS], prefix[4 * BOX_WIDE_SPAN];
    box_wide_tile(TASK, args.radius, totals, prefix);
}

/* For sixteen samples, each one's sum with its left and right neighbour, in 16-bit lanes. */
struct box3_row {
    u32 even[4], odd[4];
};

/* `start` and `end` are the image's sides, in bytes from `at`. */
K_FN struct box3_row box3_load(GLOBAL const u8 *at, bool in_image, i32 start, i32 end, i32 channels)
{
    u32 words[6] = {0};
    if (in_image) {
        struct words4 middle = load_words4(at);
        words[0] = start < 0 ? *(GLOBAL const u32 *)(at - 4) : 0;
        words[5] = *(GLOBAL const u32 *)(at + 16);
        UNROLL
        for (i32 i = 0; i < 4; i++)
            words[i + 1] = middle.word[i];
    }
    if (end < 20) {
        UNROLL
        for (i32 i = 0; i < 5; i++)
            words[i + 1] &= (u32)(((u64)1 << (8 * clamp_int(end - 4 * i, 0, 4))) - 1);
    }
    struct box3_row row;
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        u32 left = bytes_from(words[i], words[i + 1], 4 - channels);
        u32 right = bytes_from(words[i + 1], words[i + 2], channels), own = words[i + 1];
        row.even[i] = (left & 0x00ff00ff) + (own & 0x00ff00ff) + (right & 0x00ff00ff);
        row.odd[i] =
            pick_bytes(left, 0, 0x4341) + pick_bytes(own, 0, 0x4341) + pick_bytes(right, 0, 0x4341);
    }
    return row;
}

/* The mean of up to nine bytes is byte 2 of this: 2299 * 8 < 2^16, so the reciprocal is exact. */
K_FN u32 box3_scaled_mean(u32 sum, i32 rows, i32 columns)
{
    u32 count = (u32)(rows * columns), reciprocal = (65535u + count) / count;
    return sum * reciprocal + count / 2 * reciprocal;
}

K_FN struct words4 box3_means(const struct box3_row *window, bool inner, i32 rows, i32 start,
                              i32 end, i32 channels)
{
    struct words4 result;
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        u32 even = window[0].even[i] + window[1].even[i] + window[2].even[i];
        u32 odd = window[0].odd[i] + window[1].odd[i] + window[2].odd[i];
        u32 means[4] = {even & 0xffff, odd & 0xffff, even >> 16, odd >> 16};
        UNROLL
        for (i32 b = 0; b < 4; b++) {
            i32 at = 4 * i + b, columns = 1 + (at - channels >= start) + (at + channels < end);
            means[b] = inner          ? box3_scaled_mean(means[b], 3, 3)
                       : columns == 3 ? box3_scaled_mean(means[b], rows, 3)
                       : columns == 2 ? box3_scaled_mean(means[b], rows, 2)
                                      : box3_scaled_mean(means[b], rows, 1);
        }
        result.word[i] = pick_bytes(pick_bytes(means[0], means[1], 0x62),
                                    pick_bytes(means[2], means[3], 0x62), 0x5410);
    }
    return result;
}

/* Radius 1 on u8 without alpha: a thread slides sixteen samples down a few rows. */
K_ENTRY void k_box3(TASK_PARAMETERS, struct box_args args)
{
    struct task task = TASK;
    struct shape shape = task.dst.at.shape;
    i32 offset = 16 * thread_x(), top = task.rect.y + thread_y() * BOX3_ROWS;
    i32 bottom = min_int(top + BOX3_ROWS, task.rect.y + task.rect.height);
    if (offset >= task.rect.width * shape.channels || top >= bottom)
        return;
    i32 start = -(task.rect.x * shape.channels + offset),
        end = start + shape.width * shape.channels;
    i32 stride = task.src[0].at.stride;
    GLOBAL const u8 *in = view_at(task.src[0], task.rect.x, top) + offset;
    GLOBAL u8 *out = view_at(task.dst, task.rect.x, top) + offset;

    struct box3_row window[3];
    window[1] = box3_load(in - stride, top > 0, start, end, shape.channels);
    window[2] = box3_load(in, true, start, end, shape.channels);
    for (i32 y = top; y < bottom; y++, out += task.dst.at.stride) {
        in += stride;
        window[0] = window[1];
        window[1] = window[2];
        window[2] = box3_load(in, y + 1 < shape.height, start, end, shape.channels);
        i32 rows = box_span(y, 1, shape.height);
        if (rows == 3 && start < 0 && end >= 20)
            store_words4(out, box3_means(window, true, rows, start, end, shape.channels));
        else
            store_words4(out, box3_means(window, false, rows, start, end, shape.channels));
    }
}
