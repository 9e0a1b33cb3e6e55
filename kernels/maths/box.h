/* The box kernel: exact means of integer samples by running sums, colour weighted by alpha. */
#pragma once

#include "kernels/maths/pixel.h"

struct box_args {
    i32 radius;
    i32 wide; /* A window's sum may reach 2^31. */
};

/* Columns of a GPU tile, margins included, for each thread. Odd, so that banks do not collide. */
#define BOX_NARROW_COLUMNS 5
#define BOX_WIDE_COLUMNS 3
/* Columns of the whole tile. The wide one has fewer than it could, to fit 32 KiB of local memory.
 */
#define BOX_NARROW_SPAN (BOX_NARROW_COLUMNS * GPU_GROUP_SIZE)
#define BOX_WIDE_SPAN (BOX_WIDE_COLUMNS * 250)
#define BOX3_ROWS 8

K_FN i32 box_tile_height(i32 radius)
{
    return clamp_int(radius / 2, 24, 48);
}

K_FN bool box_is_3x3(const struct box_args *args, struct shape shape)
{
    return args->radius == 1 && shape.type == SAMPLE_U8 && !has_alpha(shape.channels);
}

/* The CPU keeps this many lines of sums, each box_pitch() long. */
#define BOX_CPU_LINES 3
#define BOX_CPU_BLOCK 16

K_FN i32 box_pitch(const struct task *task, i32 radius)
{
    return ((task->rect.width + 2 * radius + BOX_CPU_BLOCK) * task->dst.at.shape.channels + 48) &
           -16;
}

/* How many of the window's positions along one axis lie inside the image. */
K_FN i32 box_span(i32 at, i32 radius, i32 size)
{
    return min_int(at + radius, size - 1) - max_int(at - radius, 0) + 1;
}

/* sum / count, rounded half up. The quotient is below 2^16, so the estimate is within 1. */
K_FN u32 mean_narrow(u32 sum, u32 count)
{
    i32 dividend = (i32)(sum + count / 2), divisor = (i32)count;
    i32 quotient = (i32)((float)dividend * (1.0f / (float)divisor));
    i32 rest = (i32)((u32)dividend - (u32)quotient * count);
    return (u32)(quotient + (rest >= divisor) - (rest < 0));
}

/* The same for up to this many bytes: the error, under 2^-15, is less than 1 / (2 count). */
#define BOX_FEW_BYTES 16000

K_FN u32 mean_of_few_bytes(u32 sum, u32 count)
{
    float half_up = (float)(i32)(count >> 1) + 0.5f;
    return (u32)(i32)(((float)(i32)sum + half_up) * (1.0f / (float)(i32)count));
}

K_FN u32 mean_wide(u64 sum, u64 count)
{
    i64 dividend = (i64)(sum + count / 2), divisor = (i64)count;
    i64 quotient = (i64)((float)dividend / (float)divisor);
    i64 rest = dividend - quotient * divisor;
    return (u32)(quotient + (rest >= divisor) - (rest < 0));
}

/* What channel `c` of the pixel at `samples` adds to a sum. */
K_FN u32 box_term(GLOBAL const u8 *samples, i32 c, i32 type, i32 channels)
{
    u32 level = load_level(samples, c, type);
    bool weighted = has_alpha(channels) && c < channels - 1;
    return weighted ? level * load_level(samples, channels - 1, type) : level;
}
