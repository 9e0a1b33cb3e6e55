/* For kernels that change only part of their first input. */
#pragma once

#include "kernels/task.h"

/* Pixels `from` up to `to` of a row: the input's, or zeros. */
K_FN void keep_run(const struct task *task, int from, int to, int y, bool clears)
{
    if (from >= to)
        return;
    size_t bytes = (size_t)(to - from) * pixel_bytes(task->dst.at.shape);
    if (clears)
        memset(view_at(task->dst, from, y), 0, bytes);
    else
        memcpy(view_at(task->dst, from, y), view_at(task->src[0], from, y), bytes);
}

/* Likewise all of the task's row but `part`, which lies within its rectangle or is empty. */
K_FN void keep_around(const struct task *task, struct rect part, int y, bool clears)
{
    int end = task->rect.x + task->rect.width;
    bool crosses = y >= part.y && y < part.y + part.height;
    keep_run(task, task->rect.x, crosses ? part.x : end, y, clears);
    keep_run(task, crosses ? part.x + part.width : end, end, y, clears);
}
