#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/compare.h"

K_ENTRY void k_compare(TASK_PARAMETERS, struct compare_args args)
{
    struct task task = TASK;
    struct shape shape = task.dst.at.shape;
    i32 x, y;
    if (thread_pixel(task.rect, &x, &y))
        compare_pixel(view_at(task.dst, x, y), view_at(task.src[0], x, y),
                      view_at(task.src[1], x + args.margin, y + args.margin), 0, args.offset,
                      shape.type, shape.channels);
}
