#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/bounds.h"

/* Most threads reach no further than earlier ones did, and a look spares them the atomic. */
K_FN void bounds_raise(GLOBAL u32 *reach, i32 value)
{
    if (*reach < (u32)value)
        atomic_raise(reach, (u32)value);
}

/* A thread looks down a piece of one column to the first content, and then up to the last. */
K_ENTRY void k_bounds(TASK_PARAMETERS, struct bounds_args args)
{
    struct task task = TASK;
    struct view src = task.src[0];
    i32 x = task.rect.x + thread_x(), top = task.rect.y + thread_y() * BOUNDS_THREAD_ROWS;
    i32 end = min_int(top + BOUNDS_THREAD_ROWS, task.rect.y + task.rect.height);
    if (thread_x() >= task.rect.width)
        return;
    while (top < end && !bounds_is_content(src, &args, x, top))
        top++;
    if (top >= end)
        return;
    while (end - 1 > top && !bounds_is_content(src, &args, x, end - 1))
        end--;

    GLOBAL struct bounds_tally *found = (GLOBAL struct bounds_tally *)task.tally;
    bounds_raise(&found->leftward, src.at.shape.width - x);
    bounds_raise(&found->upward, src.at.shape.height - top);
    bounds_raise(&found->rightward, x + 1);
    bounds_raise(&found->downward, end);
}
