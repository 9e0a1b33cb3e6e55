#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/subpixel.h"

K_FN void subpixel_load(SHARED struct subpixel_window *window, i32 thread, struct view src)
{
    struct rect rect = subpixel_luma_rect(window->search);
    for (i32 at = thread; at < SUBPIXEL_LUMA_SIDE * SUBPIXEL_LUMA_SIDE; at += GPU_GROUP_SIZE) {
        i32 j = at / SUBPIXEL_LUMA_SIDE, i = at % SUBPIXEL_LUMA_SIDE;
        window->luma[j][i] = subpixel_luma(src, rect.x + i, rect.y + j);
    }
}

K_STAGE void subpixel_stage_load(SHARED struct subpixel_window *window, i32 thread, struct view src)
{
    if (!window->search.has_moved)
        return;
    if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 3)
        subpixel_load(window, thread, view_known_as(src, SAMPLE_U8, 3));
    else if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 1)
        subpixel_load(window, thread, view_known_as(src, SAMPLE_U8, 1));
    else
        subpixel_load(window, thread, src);
}

K_STAGE void subpixel_stage_bands(SHARED struct subpixel_window *window, i32 thread)
{
    if (window->search.has_moved)
        subpixel_take_gradients(window, thread / SUBPIXEL_SIDE, thread % SUBPIXEL_SIDE);
    subpixel_sum_band(window, window->search, thread / SUBPIXEL_SIDE, thread % SUBPIXEL_SIDE);
}

K_STAGE void subpixel_stage_columns(SHARED struct subpixel_window *window, i32 thread)
{
    if (thread < SUBPIXEL_SUMS * SUBPIXEL_SIDE)
        subpixel_sum_column(window, thread / SUBPIXEL_SIDE, thread % SUBPIXEL_SIDE);
}

K_STAGE void subpixel_stage_rows(SHARED struct subpixel_window *window, i32 thread)
{
    if (thread < SUBPIXEL_SUMS)
        subpixel_sum_row(window, thread);
}

K_STAGE void subpixel_stage_step(SHARED struct subpixel_window *window, i32 thread,
                                 struct shape picture, i32 margin)
{
    if (thread == 0)
        subpixel_step(window, picture, margin);
}

/* A group takes one peak, with a thread to each column of each band. */
K_ENTRY void k_subpixel(TASK_PARAMETERS, struct subpixel_args args)
{
    SHARED_ARRAY struct subpixel_window window;
    struct task task = TASK;
    i32 thread = group_thread(), x = task.rect.x + group_x(), y = task.rect.y + group_y();
    if (thread == 0)
        window.search = subpixel_begin(&task, &args, x, y);
    group_barrier();
    while (window.search.steps_left) {
        subpixel_stage_load(&window, thread, task.src[0]);
        group_barrier();
        subpixel_stage_bands(&window, thread);
        group_barrier();
        subpixel_stage_columns(&window, thread);
        group_barrier();
        subpixel_stage_rows(&window, thread);
        group_barrier();
        subpixel_stage_step(&window, thread, task.src[0].at.shape, args.margin);
        group_barrier();
    }
    if (thread == 0)
        subpixel_store(task.dst, x, y, window.search);
}
