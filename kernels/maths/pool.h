/* The pool kernel reduces a window cut to the image: each column first, then across them. */
#pragma once

#include "kernels/maths/pixel.h"

enum pool_mode { POOL_MAX, POOL_MIN, POOL_MEAN, POOL_SUM };

/* Output i covers `size` inputs from i step + offset. */
struct pool_axis {
    i32 size, step, offset;
    i32 inputs, outputs;
};

struct pool_args {
    struct pool_axis across, down;
    i32 mode;
    /* For SAMPLE_U32 input: the windows that were summed to make it, which a mean divides by. */
    struct pool_axis summed;
};

/* Output pixels that each GPU thread of the 2 x 2 path makes. */
#define POOL2_PIXELS 4

K_FN i32 pool_start(struct pool_axis axis, i32 output)
{
    return max_int(output * axis.step + axis.offset, 0);
}

K_FN i32 pool_end(struct pool_axis axis, i32 output)
{
    return min_int(output * axis.step + axis.offset + axis.size, axis.inputs);
}

/*
 * Values are levels, or a float's bits. A float mean adds up the differences from the first value,
 * which keeps long sums accurate and flat areas exactly flat.
 */
K_FN u32 pool_begin(i32 mode, bool is_float, u32 first)
{
    return is_float && mode == POOL_MEAN ? 0u : first;
}

K_FN u32 pool_fold(i32 mode, bool is_float, u32 so_far, u32 value, u32 first)
{
    if (!is_float && mode >= POOL_MEAN)
        return so_far + value; /* 255 * 255 * 65535 < 2^32 */
    if (!is_float)
        return (mode == POOL_MAX ? value > so_far : value < so_far) ? value : so_far;
    float a = bits_float(so_far), b = bits_float(value);
    if (mode == POOL_MEAN)
        return float_bits(a + (b - bits_float(first)));
    return float_bits(mode == POOL_MAX ? max_float(a, b) : min_float(a, b));
}

K_FN u32 pool_close(i32 mode, bool is_float, u32 so_far, u32 first, i32 count)
{
    if (is_float && mode == POOL_MEAN)
        return float_bits(canonical(bits_float(first) + bits_float(so_far) / (float)count));
    return so_far;
}

/* How many samples went into each column of output row y. */
K_FN i32 pool_rows(const struct pool_args *args, i32 type, i32 y)
{
    struct pool_axis axis = type == SAMPLE_U32 ? args->summed : args->down;
    return pool_end(axis, y) - pool_start(axis, y);
}

K_FN u32 pool_finish(i32 mode, bool is_float, u32 value, i32 samples)
{
    return !is_float && mode == POOL_MEAN ? (value + (u32)samples / 2) / (u32)samples : value;
}

K_FN u32 pool_four_bytes(i32 mode, u8 a, u8 b, u8 c, u8 d)
{
    if (mode == POOL_MEAN)
        return (u32)(a + b + c + d + 2) >> 2;
    u8 top = (mode == POOL_MAX ? a > b : a < b) ? a : b;
    u8 bottom = (mode == POOL_MAX ? c > d : c < d) ? c : d;
    return (mode == POOL_MAX ? top > bottom : top < bottom) ? top : bottom;
}

K_FN bool pool_axis_halves(struct pool_axis axis)
{
    return axis.size == 2 && axis.step == 2 && axis.offset == 0;
}

/* Whether it is the common case of u8 pixels in 2 x 2 blocks. */
K_FN bool pool_is_halving(const struct pool_args *args, struct shape input)
{
    return input.type == SAMPLE_U8 && input.channels <= 4 && args->mode != POOL_SUM &&
           pool_axis_halves(args->across) && pool_axis_halves(args->down);
}
