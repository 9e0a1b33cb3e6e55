#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/peaks.h"

/* A thread screens four pixels of a few rows, and looks closer at the few that are strong. */
K_ENTRY void k_peaks(TASK_PARAMETERS, struct peaks_args args)
{
    struct task task = TASK;
    struct view src = view_known_as(task.src[0], SAMPLE_F32, 1);
    i32 left = 4 * thread_x(), top = thread_y() * PEAKS_THREAD_ROWS;
    if (left >= task.rect.width || top >= task.rect.height)
        return;
    float least = peaks_floor(&args, task.tally->greatest);

    u32 strong = 0;
    UNROLL
    for (i32 j = 0; j < PEAKS_THREAD_ROWS; j++) {
        i32 row = min_int(top + j, task.rect.height - 1);
        struct words4 four = load_words4(view_at(src, task.rect.x + left, task.rect.y + row));
        UNROLL
        for (i32 i = 0; i < 4; i++)
            strong |= (u32)(bits_float(four.word[i]) >= least) << (4 * j + i);
    }
    for (; strong; strong &= strong - 1) {
        i32 bit = count_bits(~strong & (strong - 1));
        if (left + bit % 4 >= task.rect.width || top + bit / 4 >= task.rect.height)
            continue;
        i32 x = task.rect.x + left + bit % 4, y = task.rect.y + top + bit / 4;
        float response = response_at(src, x, y);
        if (is_peak(src, x, y, args.radius, response))
            tally_peaks(task.tally)[atomic_take_next(&task.tally->count)] = peak_at(x, y, response);
    }
}
