/*
 * The 3 x 3 windows of bytes, in registers. A thread makes sixteen samples of WINDOW3_ROWS rows.
 * Bytes are compared as the high bytes of a word's halves: the low ones only break ties, so they
 * need no clearing.
 */
#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/window.h"

#define WINDOW3_KEYS (3 * (WINDOW3_ROWS + 2))

struct window3 {
    u32 words[WINDOW3_ROWS + 2][6]; /* With one more to each side. */
    u32 left[4], right[4];          /* What pick_bytes() takes for each word's neighbours. */
    struct words4 made[WINDOW3_ROWS];
    GLOBAL u8 *out;
    i32 rows;
};

/* Ones in the lowest `count` of four nibbles. */
K_FN u32 low_nibbles(i32 count)
{
    return 0x1111u >> (16 - 4 * clamp_int(count, 0, 4));
}

/* False if the thread has nothing to make. The bits of `flip` are inverted in every word. */
K_FN bool window3_load(struct window3 *self, struct task task, u32 flip)
{
    struct shape shape = task.dst.at.shape;
    i32 channels = shape.channels, bottom = task.rect.y + task.rect.height;
    i32 offset = 16 * thread_x(), top = task.rect.y + thread_y() * WINDOW3_ROWS;
    if (offset >= task.rect.width * channels || top >= bottom)
        return false;
    self->out = view_at(task.dst, task.rect.x, top) + offset;
    self->rows = bottom - top;

    i32 before = task.rect.x * channels + offset, after = shape.width * channels - before;
    UNROLL
    for (i32 y = 0; y < WINDOW3_ROWS + 2; y++) {
        i32 row = clamp_int(top + y - 1, 0, min_int(bottom, shape.height - 1));
        GLOBAL const u8 *in = view_at(task.src[0], task.rect.x, row) + offset;
        struct words4 middle = load_words4(in);
        self->words[y][0] = (before ? *(GLOBAL const u32 *)(in - 4) : 0) ^ flip;
        self->words[y][5] = *(GLOBAL const u32 *)(in + 16) ^ flip;
        UNROLL
        for (i32 i = 0; i < 4; i++)
            self->words[y][i + 1] = middle.word[i] ^ flip;
    }
    /* A sample at the picture's edge is its own neighbour. */
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        u32 at_edge = i == 0 && !before ? low_nibbles(channels) : 0;
        self->left[i] = 0x7654u - (u32)channels * (0x1111u - at_edge);
        self->right[i] = 0x3210u + (u32)channels * low_nibbles(after - channels - 4 * i);
    }
    return true;
}

/* Each row's three keys for bytes 1 and 3 of word i if `odd`, and else for bytes 0 and 2. */
K_FN void window3_keys(u32 *keys, const struct window3 *self, i32 i, i32 odd)
{
    i32 nibble = odd ? 0 : 4;
    UNROLL
    for (i32 y = 0; y < WINDOW3_ROWS + 2; y++) {
        const u32 *words = self->words[y] + i;
        keys[3 * y] = pick_bytes(words[0], words[1], self->left[i] << nibble);
        keys[3 * y + 1] = words[1] << 2 * nibble;
        keys[3 * y + 2] = pick_bytes(words[1], words[2], self->right[i] << nibble);
    }
}

/* Takes each row's result for those bytes, the even ones first. */
K_FN void window3_put(struct window3 *self, i32 i, i32 odd, const u32 *results, u32 flip)
{
    UNROLL
    for (i32 y = 0; y < WINDOW3_ROWS; y++) {
        u32 *word = &self->made[y].word[i];
        *word = odd ? pick_bytes(*word, results[y], 0x7351) ^ flip : results[y];
    }
}

K_FN void window3_store(const struct window3 *self, i32 stride)
{
    UNROLL
    for (i32 y = 0; y < WINDOW3_ROWS; y++)
        if (y < self->rows)
            store_words4(self->out + (i64)y * stride, self->made[y]);
}
