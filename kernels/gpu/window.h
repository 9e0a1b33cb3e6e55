/*
 * A tile of keys in the group's memory, for the median and morphology kernels. Two integers share
 * a word, since GPUs compare both halves at once. They come from different rows, so that a word's
 * neighbours are whole words too.
 */
#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/window.h"

#define WINDOW_TILE_SIZE ((WINDOW_TILE_WORDS + 2 * WINDOW_MAX_RADIUS) * WINDOW_TILE_COLUMNS)

/* A thread's column. */
struct window_column {
    SHARED const u32 *words; /* From the first row that it makes; the margin lies around. */
    i32 step;                /* To the same channel of the next pixel. */
    GLOBAL u8 *out;
    i32 rows; /* To make; 0 for a thread of the margin. */
};

/*
 * Here and below, `kind` is SAMPLE_F32 for whole words, and SAMPLE_U16 for any integers. With min()
 * and max() on whole words, Intel's OpenCL compiler for CPUs crashes.
 */
K_FN u32 word_min(u32 a, u32 b, i32 kind)
{
    return kind == SAMPLE_F32 ? (a < b ? a : b) : min_halves(a, b);
}

K_FN u32 word_max(u32 a, u32 b, i32 kind)
{
    return kind == SAMPLE_F32 ? (a > b ? a : b) : max_halves(a, b);
}

/* `in` is the column's sample in the first of the rows `held`, whose ends repeat. */
K_FN void window_load_column(SHARED u32 *words, GLOBAL const u8 *in, i32 stride, struct range held,
                             i32 top, i32 count, u32 flip, i32 type)
{
#pragma unroll 6
    for (i32 i = 0; i < count; i++) {
        i32 upper = clamp_int(top + i - held.start, 0, held.length - 1);
        i32 lower = clamp_int(top + i - held.start + WINDOW_TILE_WORDS, 0, held.length - 1);
        u32 word = key_of_level(load_level(in + (i64)upper * stride, 0, type), type);
        if (type != SAMPLE_F32)
            word |= load_level(in + (i64)lower * stride, 0, type) << 16;
        words[i * WINDOW_TILE_COLUMNS] = word ^ flip;
    }
}

/* All threads call. The bits of `flip` are inverted in every word. */
K_FN struct window_column window_load(struct task task, i32 radius, u32 flip, i32 kind,
                                      SHARED u32 *tile)
{
    struct shape shape = task.dst.at.shape;
    struct rect rect = task.rect;
    struct rect held = rect_intersect(rect_grow(rect, radius, radius), shape_rect(shape));
    i32 step = window_tile_channels(shape), layers = divide_up(shape.channels, step);
    i32 width = window_tile_width(shape, radius), height = window_tile_height(shape.type);
    i32 across = group_thread() / step - radius;
    i32 c = group_x() % layers * step + group_thread() % step;
    i32 x = rect.x + group_x() / layers * width + across, y = rect.y + group_y() * height;
    i32 offset = min_int(c, shape.channels - 1) * sample_bytes(shape.type);

    GLOBAL const u8 *in =
        view_at(task.src[0], clamp_int(x, held.x, held.x + held.width - 1), held.y) + offset;
    struct range rows = {held.y, held.height};
    SHARED u32 *words = tile + group_thread();
    i32 stride = task.src[0].at.stride, count = WINDOW_TILE_WORDS + 2 * radius;
    if (kind == SAMPLE_F32)
        window_load_column(words, in, stride, rows, y - radius, count, flip, SAMPLE_F32);
    else if (shape.type == SAMPLE_U8)
        window_load_column(words, in, stride, rows, y - radius, count, flip, SAMPLE_U8);
    else
        window_load_column(words, in, stride, rows, y - radius, count, flip, SAMPLE_U16);
    group_barrier();

    bool makes = across >= 0 && across < width && x < rect.x + rect.width && c < shape.channels;
    struct window_column column = {words + radius * WINDOW_TILE_COLUMNS, step,
                                   view_at(task.dst, x, y) + offset,
                                   makes ? min_int(height, rect.y + rect.height - y) : 0};
    return column;
}

K_FN void window_store_as(struct window_column column, i32 stride, i32 first, const u32 *words,
                          i32 count, i32 type)
{
    GLOBAL u8 *upper = column.out + (i64)first * stride;
    GLOBAL u8 *lower = upper + (i64)WINDOW_TILE_WORDS * stride;
    UNROLL
    for (i32 i = 0; i < count; i++, upper += stride, lower += stride) {
        if (first + i < column.rows)
            store_level(upper, 0, type, level_of_key(words[i], type));
        if (type != SAMPLE_F32 && first + i + WINDOW_TILE_WORDS < column.rows)
            store_level(lower, 0, type, words[i] >> 16);
    }
}

/* Writes `count` of the column's words, from the one numbered `first`. */
K_FN void window_store(struct view dst, struct window_column column, i32 first, const u32 *words,
                       i32 count, i32 kind)
{
    if (kind == SAMPLE_F32)
        window_store_as(column, dst.at.stride, first, words, count, SAMPLE_F32);
    else if (dst.at.shape.type == SAMPLE_U8)
        window_store_as(column, dst.at.stride, first, words, count, SAMPLE_U8);
    else
        window_store_as(column, dst.at.stride, first, words, count, SAMPLE_U16);
}
