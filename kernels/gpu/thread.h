/* What every GPU loop starts with: its task, its place in the grid, and packed-byte helpers. */
#pragma once

#include "kernels/gpu/group.h"
#include "kernels/maths/pixel.h"

/* `K_ENTRY void k_name(TASK_PARAMETERS, struct name_args args) { struct task task = TASK; ...` */
#define TASK_PARAMETERS                                                                       \
    GLOBAL u8 *__restrict dst_pixels, GLOBAL u8 *__restrict src0, GLOBAL u8 *__restrict src1, \
        GLOBAL u8 *__restrict src2, GLOBAL const u8 *__restrict tables,                       \
        GLOBAL struct tally *tally, struct task_frame frame
#define TASK make_task(dst_pixels, src0, src1, src2, tables, tally, frame)

K_FN struct task make_task(TASK_PARAMETERS)
{
    struct task task = {frame.rect,
                        {dst_pixels, frame.dst},
                        {{src0, frame.src[0]}, {src1, frame.src[1]}, {src2, frame.src[2]}},
                        tables + frame.table_offset,
                        tally};
    return task;
}

K_FN i32 thread_x(void)
{
    return group_x() * GPU_GROUP_WIDTH + (group_thread() & (GPU_GROUP_WIDTH - 1));
}

K_FN i32 thread_y(void)
{
    return group_y() * GPU_GROUP_HEIGHT + (i32)((u32)group_thread() / GPU_GROUP_WIDTH);
}

/* With one group to each tile of that size: this group's, cut to the rectangle. */
K_FN struct rect group_tile(struct rect rect, i32 width, i32 height)
{
    return rect_intersect(
        rect, make_rect(rect.x + group_x() * width, rect.y + group_y() * height, width, height));
}

/* With one thread to a pixel: this thread's, or false if it has none. */
K_FN bool thread_pixel(struct rect rect, i32 *x, i32 *y)
{
    *x = rect.x + thread_x();
    *y = rect.y + thread_y();
    return thread_x() < rect.width && thread_y() < rect.height;
}

/* Likewise, with one thread to a sample. */
K_FN bool thread_sample(struct rect rect, i32 channels, i32 *x, i32 *y, i32 *c)
{
    i32 column = (i32)((u32)thread_x() / (u32)channels);
    *x = rect.x + column;
    *y = rect.y + thread_y();
    *c = thread_x() - column * channels;
    return column < rect.width && thread_y() < rect.height;
}

/* Sixteen bytes that move in one access, to or from an address aligned to match. */
struct words4 {
    u32 word[4];
};

K_FN struct words4 load_words4(GLOBAL const u8 *from)
{
    struct words4 words;
    uint4 loaded = *(GLOBAL const uint4 *)from;
    words.word[0] = loaded.x;
    words.word[1] = loaded.y;
    words.word[2] = loaded.z;
    words.word[3] = loaded.w;
    return words;
}

K_FN uint4 vector_of_words(struct words4 words)
{
    uint4 vector;
    vector.x = words.word[0];
    vector.y = words.word[1];
    vector.z = words.word[2];
    vector.w = words.word[3];
    return vector;
}

K_FN void store_words4(GLOBAL u8 *to, struct words4 words)
{
    *(GLOBAL uint4 *)to = vector_of_words(words);
}

/*
 * Four u8 pixels of the output, from a multiple of four. It stops at the word that holds the last
 * pixel: twelve bytes do not divide a stride, so the rest could reach into the next row.
 */
K_FN void store_four_pixels(struct task task, i32 x, i32 y, i32 channels, const u32 *words)
{
    i32 bytes_left = (task.rect.x + task.rect.width - x) * channels;
    UNROLL
    for (i32 i = 0; i < channels; i++)
        if (4 * i < bytes_left)
            ((GLOBAL u32 *)view_at(task.dst, x, y))[i] = words[i];
}

K_FN u32 byte_of(u32 word, i32 index)
{
    return word >> (8 * index) & 0xff;
}

/* Result byte i is the one, of low's four and then high's, that nibble i of `picks` numbers. */
K_FN u32 pick_bytes(u32 low, u32 high, u32 picks)
{
    u32 result = 0;
#ifdef HAVE_PTX
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(picks));
#else
    u64 bytes = (u64)high << 32 | low;
    UNROLL
    for (i32 i = 0; i < 4; i++)
        result |= (u32)(bytes >> (8 * (picks >> (4 * i) & 7)) & 0xff) << (8 * i);
#endif
    return result;
}

/* The four bytes that start `offset` (0 to 4) bytes into `low`. */
K_FN u32 bytes_from(u32 low, u32 high, i32 offset)
{
    return pick_bytes(low, high, 0x3210u + 0x1111u * (u32)offset);
}

/* Eight values, of which the first becomes the lowest byte. */
K_FN u64 clamp_to_bytes(const i32 *values)
{
    u32 words[2] = {0, 0};
    UNROLL
    for (i32 i = 6; i >= 0; i -= 2) {
#ifdef HAVE_PTX
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
            : "+r"(words[i / 4])
            : "r"(values[i + 1]), "r"(values[i]));
#else
        words[i / 4] = words[i / 4] << 16 | (u32)clamp_int(values[i + 1], 0, 255) << 8 |
                       (u32)clamp_int(values[i], 0, 255);
#endif
    }
    return (u64)words[1] << 32 | words[0];
}

/* sum + the two i16 of `weights` times the low, or the high, two bytes of `bytes`. */
K_FN i32 add_weighted_low(i32 sum, u32 weights, u32 bytes)
{
#ifdef HAVE_PTX
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    return sum;
#else
    return sum + (i16)weights * (i32)byte_of(bytes, 0) +
           (i16)(weights >> 16) * (i32)byte_of(bytes, 1);
#endif
}

K_FN i32 add_weighted_high(i32 sum, u32 weights, u32 bytes)
{
#ifdef HAVE_PTX
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    return sum;
#else
    return add_weighted_low(sum, weights, bytes >> 16);
#endif
}
