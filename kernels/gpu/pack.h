#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/pack.h"

/* A thread to each pixel of the first input's task.rect. `dst` is the buffer of the array. */
K_ENTRY void k_pack(TASK_PARAMETERS, struct pack_args args)
{
    struct task task = TASK;
    struct shape shape = task.src[0].at.shape;
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    GLOBAL const u8 *samples = view_at(task.src[0], x, y);
    GLOBAL u8 *items = task.dst.pixels + args.offset;
    i32 pixel = thread_y() * task.rect.width + thread_x();
    i32 first = args.by_planes ? pixel : pixel * shape.channels;
    i32 step = args.by_planes ? task.rect.width * task.rect.height : 1;
    if (!args.normalizes) {
        for (i32 c = 0; c < shape.channels; c++)
            store_item(items, first + c * step, args.item_type,
                       pack_sample(samples, c, shape.type, args.item_type));
        return;
    }
    UNROLL
    for (i32 c = 0; c < PACK_MOMENTS; c++) {
        if (c >= shape.channels)
            break;
        float value = normalize_sample(load_sample(samples, c, shape.type), args.moments[c]);
        store_item(items, first + c * step, args.item_type,
                   args.item_type == SAMPLE_F16 ? float_to_half(value) : float_bits(value));
    }
}
