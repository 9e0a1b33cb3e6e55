/* What a kernel is given: one rectangle to fill, and views of its inputs. */
#pragma once

#include "kernels/geometry.h"

#define TASK_INPUTS 3

/* Part of an image in memory. Kernels address it by the coordinates of the whole image. */
struct layout {
    struct shape shape; /* Of the whole image. */
    i32 x, y;           /* The pixel that lies at the first byte. */
    i32 stride;         /* Bytes from one row to the next. */
};

struct view {
    GLOBAL u8 *pixels;
    struct layout at;
};

/* A corner candidate, as kernels report it. */
struct peak {
    u32 position; /* y << 16 | x, so that it sorts in reading order. */
    float response;
    float offset_x, offset_y; /* From the pixel to the refined corner; 0 before that. */
};

/* Where reducing kernels gather results, by atomics. It starts zeroed; `count` peaks follow it. */
struct tally {
    u32 greatest; /* The key_of_float() of the greatest value seen. */
    u32 count;
    u32 padding[2];
};

struct task {
    struct rect rect; /* The kernel writes these pixels of `dst`. */
    struct view dst, src[TASK_INPUTS];
    GLOBAL const u8 *table; /* Made on the host; aligned to 64 bytes. */
    GLOBAL struct tally *tally;
    struct checkpoint *checkpoint; /* Only on the CPU; it may be NULL. */
};

/* A task without its pointers, which OpenCL takes only as separate arguments. */
struct task_frame {
    struct rect rect;
    struct layout dst, src[TASK_INPUTS];
    u32 table_offset;
    struct range round; /* Which of each pixel's items to take, for a kernel that has a depth. */
};

K_FN GLOBAL u8 *view_at(struct view view, i32 x, i32 y)
{
    return view.pixels + (i64)(y - view.at.y) * view.at.stride +
           (i64)((x - view.at.x) * pixel_bytes(view.at.shape));
}

/* The same view, with what the caller knows of it as constants that the compiler can fold. */
K_FN struct view view_known_as(struct view view, i32 type, i32 channels)
{
    view.at.shape.type = type;
    view.at.shape.channels = channels;
    return view;
}

/* Likewise for the output and the first input. */
K_FN struct task task_known_as(struct task task, i32 type, i32 channels)
{
    task.dst = view_known_as(task.dst, type, channels);
    task.src[0] = view_known_as(task.src[0], type, channels);
    return task;
}
