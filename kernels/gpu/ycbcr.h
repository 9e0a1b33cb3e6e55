#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/ycbcr.h"

K_FN i32 frame_sample(GLOBAL const u8 *row, i32 index, i32 type, i32 spare_bits)
{
    return type == SAMPLE_U8 ? row[index] : ((GLOBAL const u16 *)row)[index] >> spare_bits;
}

/* A thread to each RGB pixel. The frame is src0. */
K_ENTRY void k_ycbcr(TASK_PARAMETERS, struct ycbcr_args args)
{
    struct task task = TASK;
    i32 type = task.dst.at.shape.type, x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    i32 column = args.x + thread_x(), row = args.y + thread_y();
    GLOBAL const u8 *lumas = src0 + (i64)row * args.stride;
    GLOBAL const u8 *chromas = src0 + (i64)(args.luma_rows + row / 2) * args.stride;
    i32 luma = frame_sample(lumas, column, type, args.spare_bits);
    i32 cb = frame_sample(chromas, column & ~1, type, args.spare_bits);
    i32 cr = frame_sample(chromas, column | 1, type, args.spare_bits);
    GLOBAL u8 *out = view_at(task.dst, x, y);
    UNROLL
    for (i32 c = 0; c < 3; c++) {
        i32 level = ycbcr_level(&args.matrix, c, type, luma, cb, cr);
        if (type == SAMPLE_U8)
            out[c] = (u8)level;
        else
            ((GLOBAL u16 *)out)[c] = (u16)level;
    }
}
