/* The gather kernel copies whole pixels: crop, pad, flip, quarter turns, nearest resizing. */
#pragma once

#include "kernels/task.h"

/*
 * Output (X, Y) comes from x = x0 + x_step U and y = y0 + y_step V, where (U, V) is (X, Y), or
 * (Y, X) if `transposed`. If `indexed`, the table holds x for each X, then y for each Y, instead.
 * An output with fewer channels gets the first ones.
 */
struct gather_args {
    i32 x0, y0;
    i32 x_step, y_step; /* 1 or -1. */
    i32 transposed, indexed;
    /* The pixel that lies outside the source, one stored sample each. Further ones are the last. */
    u32 fill[4];
};

K_FN i32 gather_x(const struct task *task, const struct gather_args *args, i32 x, i32 y)
{
    if (args->indexed)
        return ((GLOBAL const i32 *)task->table)[x];
    return args->x0 + args->x_step * (args->transposed ? y : x);
}

K_FN i32 gather_y(const struct task *task, const struct gather_args *args, i32 x, i32 y)
{
    if (args->indexed)
        return ((GLOBAL const i32 *)task->table)[task->dst.at.shape.width + y];
    return args->y0 + args->y_step * (args->transposed ? x : y);
}

/* The output pixels that come from the source. */
K_FN struct rect gather_covered(const struct task *task, const struct gather_args *args)
{
    struct shape source = task->src[0].at.shape;
    if (args->indexed)
        return shape_rect(task->dst.at.shape);
    i32 u = args->x_step > 0 ? -args->x0 : args->x0 - (source.width - 1);
    i32 v = args->y_step > 0 ? -args->y0 : args->y0 - (source.height - 1);
    return args->transposed ? make_rect(v, u, source.height, source.width)
                            : make_rect(u, v, source.width, source.height);
}
