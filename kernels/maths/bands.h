/* Bands are channels of data, none of which is colour or alpha. */
#pragma once

#include "kernels/task.h"

K_FN struct view view_of_samples(struct view view)
{
    view.at.x *= view.at.shape.channels;
    view.at.shape.width *= view.at.shape.channels;
    view.at.shape.channels = 1;
    return view;
}

/* With each sample as a grey pixel, for a kernel that looks at no neighbours. */
K_FN struct task task_of_samples(struct task task)
{
    task.rect.x *= task.dst.at.shape.channels;
    task.rect.width *= task.dst.at.shape.channels;
    task.dst = view_of_samples(task.dst);
    UNROLL
    for (i32 i = 0; i < TASK_INPUTS; i++)
        task.src[i] = view_of_samples(task.src[i]);
    return task;
}
