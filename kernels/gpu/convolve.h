#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/convolve.h"

K_ENTRY void k_convolve(TASK_PARAMETERS, struct convolve_args args)
{
    struct task task = TASK;
    i32 x, y, c;
    if (thread_sample(task.rect, task.dst.at.shape.channels, &x, &y, &c))
        ((GLOBAL float *)view_at(task.dst, x, y))[c] = convolve_sample(&task, &args, x, y, c);
}
