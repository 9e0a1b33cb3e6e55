#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/gather.h"

K_ENTRY void k_gather(TASK_PARAMETERS, struct gather_args args)
{
    struct task task = TASK;
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    struct shape shape = task.dst.at.shape;
    i32 from_x = gather_x(&task, &args, x, y), from_y = gather_y(&task, &args, x, y);
    bool inside = shape_holds(task.src[0].at.shape, from_x, from_y);
    GLOBAL const u8 *in = view_at(task.src[0], from_x, from_y);
    u32 levels[4];
    UNROLL
    for (i32 c = 0; c < 4; c++)
        levels[c] = inside && c < shape.channels ? load_level(in, c, shape.type) : args.fill[c];
    UNROLL
    for (i32 c = 0; c < 4; c++)
        if (c < shape.channels)
            store_level(view_at(task.dst, x, y), c, shape.type, levels[c]);
    for (i32 c = 4; c < shape.channels; c++)
        store_level(view_at(task.dst, x, y), c, shape.type,
                    inside ? load_level(in, c, shape.type) : args.fill[3]);
}
