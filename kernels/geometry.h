/* Image shapes and rectangles. Every field is 32 bits, so the layout is the same on any device. */
#pragma once

#include "kernels/compat.h"

enum sample_type {
    SAMPLE_U8,
    SAMPLE_U16,
    SAMPLE_F32,
    SAMPLE_F16, /* Of an array that is written; never a picture's type. */
    SAMPLE_U32, /* Exact sums between two steps; never a picture's type. */
};

#define MAX_SIDE 65535
/* More than four are bands of data: see plan_has_bands(). A row then still fits 31 bits. */
#define MAX_CHANNELS 4096

struct shape {
    i32 width, height;
    i32 channels; /* Grey; grey and alpha; RGB; RGBA. Alpha is straight. */
    i32 type;     /* enum sample_type */
};

struct rect {
    i32 x, y, width, height;
};

/* Positions along one axis. */
struct range {
    i32 start, length;
};

K_FN i32 min_int(i32 a, i32 b)
{
    return a < b ? a : b;
}

K_FN i32 max_int(i32 a, i32 b)
{
    return a > b ? a : b;
}

K_FN i32 clamp_int(i32 value, i32 low, i32 high)
{
    return min_int(max_int(value, low), high);
}

K_FN i32 divide_up(i32 value, i32 divisor)
{
    return (value + divisor - 1) / divisor;
}

K_FN i32 sample_bytes(i32 type)
{
    return type == SAMPLE_U8 ? 1 : type == SAMPLE_U16 || type == SAMPLE_F16 ? 2 : 4;
}

K_FN i32 pixel_bytes(struct shape shape)
{
    return shape.channels * sample_bytes(shape.type);
}

K_FN bool has_alpha(i32 channels)
{
    return channels % 2 == 0;
}

K_FN bool has_color(i32 channels)
{
    return channels >= 3;
}

/* The part that lies within 0 .. size - 1; there must be one. */
K_FN struct range range_cut(struct range range, i32 size)
{
    i32 start = max_int(range.start, 0);
    struct range cut = {start, min_int(range.start + range.length, size) - start};
    return cut;
}

K_FN struct rect make_rect(i32 x, i32 y, i32 width, i32 height)
{
    struct rect rect = {x, y, width, height};
    return rect;
}

K_FN struct rect shape_rect(struct shape shape)
{
    return make_rect(0, 0, shape.width, shape.height);
}

K_FN bool shape_holds(struct shape shape, i32 x, i32 y)
{
    return (u32)x < (u32)shape.width && (u32)y < (u32)shape.height;
}

K_FN bool rect_is_empty(struct rect rect)
{
    return rect.width <= 0 || rect.height <= 0;
}

K_FN bool rect_equal(struct rect a, struct rect b)
{
    return a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height;
}

K_FN struct rect rect_intersect(struct rect a, struct rect b)
{
    i32 x = max_int(a.x, b.x), y = max_int(a.y, b.y);
    struct rect both = make_rect(x, y, min_int(a.x + a.width, b.x + b.width) - x,
                                 min_int(a.y + a.height, b.y + b.height) - y);
    return rect_is_empty(both) ? make_rect(0, 0, 0, 0) : both;
}

/* The smallest rectangle that holds both. */
K_FN struct rect rect_union(struct rect a, struct rect b)
{
    if (rect_is_empty(a) || rect_is_empty(b))
        return rect_is_empty(a) ? b : a;
    i32 x = min_int(a.x, b.x), y = min_int(a.y, b.y);
    return make_rect(x, y, max_int(a.x + a.width, b.x + b.width) - x,
                     max_int(a.y + a.height, b.y + b.height) - y);
}

K_FN struct rect rect_grow(struct rect rect, i32 across, i32 down)
{
    return make_rect(rect.x - across, rect.y - down, rect.width + 2 * across,
                     rect.height + 2 * down);
}
