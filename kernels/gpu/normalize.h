#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/normalize.h"

K_ENTRY void k_normalize(TASK_PARAMETERS, struct normalize_args args)
{
    struct task task = TASK;
    i32 x, y, c;
    if (!thread_sample(task.rect, args.channels, &x, &y, &c))
        return;
    float value = load_sample(view_at(task.src[0], x, y), c, task.src[0].at.shape.type);
    ((GLOBAL float *)view_at(task.dst, x, y))[c] =
        normalize_sample(value, ((GLOBAL const struct moments *)task.table)[c]);
}
