#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/unsharp.h"

K_ENTRY void k_unsharp(TASK_PARAMETERS, struct unsharp_args args)
{
    struct task task = TASK;
    struct shape shape = task.dst.at.shape;
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    GLOBAL u8 *out = view_at(task.dst, x, y);
    GLOBAL const u8 *sharp = view_at(task.src[0], x, y);
    i32 colors = shape.channels - args.keeps_alpha;
    for (i32 c = 0; c < colors; c++)
        unsharp_sample(out, sharp, view_at(task.src[1], x, y), c, shape.type, args.amount);
    if (args.keeps_alpha)
        store_level(out, colors, shape.type, load_level(sharp, colors, shape.type));
}
