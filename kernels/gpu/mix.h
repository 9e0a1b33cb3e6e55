#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/mix.h"

K_ENTRY void k_mix(TASK_PARAMETERS, struct mix_args args)
{
    struct task task = TASK;
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    struct pixel pixel = view_load(task.src[MIX_BEFORE], x, y);
    if (rect_holds(args.area, x, y))
        pixel = mix_pixel(pixel, view_load(task.src[MIX_AFTER], x, y),
                          mask_weight(view_load(task.src[MIX_MASK], x, y)));
    view_store(task.dst, x, y, pixel);
}
