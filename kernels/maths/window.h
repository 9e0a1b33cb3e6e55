/*
 * What the median and morphology kernels share. Each takes every channel alone, over a square
 * window in which the picture's edges repeat, and answers one of the window's samples. They compare
 * keys, so floats have one order everywhere.
 */
#pragma once

#include "kernels/maths/order.h"

#define WINDOW_MAX_RADIUS 7
#define WINDOW_MAX_SIDE (2 * WINDOW_MAX_RADIUS + 1)

/* A GPU group's tile has a thread for each column of samples, margins included. */
#define WINDOW_TILE_COLUMNS 256
/* The words that a thread makes. One holds a float's key, or two integers this many rows apart. */
#define WINDOW_TILE_WORDS 16

/* For 3 x 3 windows of bytes there is no tile, and a thread makes this many rows. */
#define WINDOW3_ROWS 4

K_FN i32 window_tile_channels(struct shape shape)
{
    return min_int(shape.channels, 4);
}

K_FN i32 window_tile_width(struct shape shape, i32 radius)
{
    return WINDOW_TILE_COLUMNS / window_tile_channels(shape) - 2 * radius;
}

K_FN i32 window_tile_height(i32 type)
{
    return type == SAMPLE_F32 ? WINDOW_TILE_WORDS : 2 * WINDOW_TILE_WORDS;
}

/* The CPU goes down bands of the picture, with a ring of lines that stays in the L1 cache. */
#define WINDOW_RING_BYTES 24576
/* Its loops take this much of a line at a time, and so may pass the line's end. */
#define WINDOW_BLOCK_BYTES 256

/* `lines` counts those of the ring and any others that the kernel works in. */
K_FN i32 window_band_width(struct shape shape, i32 lines)
{
    i32 blocks = WINDOW_RING_BYTES / WINDOW_BLOCK_BYTES / lines;
    return max_int(blocks * WINDOW_BLOCK_BYTES / pixel_bytes(shape), 16);
}

K_FN i32 window_line_bytes(struct shape shape, i32 lines, i32 radius)
{
    i32 bytes = (window_band_width(shape, lines) + 2 * radius) * pixel_bytes(shape);
    return (bytes + WINDOW_BLOCK_BYTES + 63) & -64;
}
