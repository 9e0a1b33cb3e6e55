/* The convolve kernel correlates f32 colour with the table's weights, row by row. */
#pragma once

#include "kernels/maths/pixel.h"

#define CONVOLVE_MAX_SIDE 15

struct convolve_args {
    i32 width, height;
    i32 keeps_alpha; /* The last channel is only copied. */
};

K_FN float convolve_sample(const struct task *task, const struct convolve_args *args, i32 x, i32 y,
                           i32 c)
{
    struct view src = task->src[0];
    struct shape shape = src.at.shape;
    if (args->keeps_alpha && c == shape.channels - 1)
        return load_sample(view_at(src, x, y), c, SAMPLE_F32);

    GLOBAL const float *weight = (GLOBAL const float *)task->table;
    float sum = 0.0f;
    for (i32 j = 0; j < args->height; j++) {
        i32 row = mirror(y + j - args->height / 2, shape.height);
        for (i32 i = 0; i < args->width; i++) {
            i32 column = mirror(x + i - args->width / 2, shape.width);
            sum = fmaf(*weight++, load_sample(view_at(src, column, row), c, SAMPLE_F32), sum);
        }
    }
    return canonical(sum);
}
