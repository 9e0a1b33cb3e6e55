/*
 * The canvas: a VP8 macroblock as the decoder will see it, with the borders that predict it. It
 * moves along a row of macroblocks. Its planes are Y, U, V and the luma blocks' modes, and each has
 * a row above it and a column to its left.
 */
#pragma once

#include "kernels/maths/vp8.h"

#define VP8_STRIDE 32
#define VP8_CANVAS_BYTES (32 * VP8_STRIDE)
#define VP8_MODE_PLANE 3

/* One side of all four planes, end to end; and with the four luma samples above the next one. */
#define VP8_BORDER 36
#define VP8_LONG_BORDER 40

K_FN i32 vp8_canvas_side(i32 plane)
{
    return plane == VP8_MODE_PLANE ? 4 : vp8_side(plane);
}

K_FN i32 vp8_canvas_at(i32 plane, i32 x, i32 y)
{
    i32 top = plane == 0 ? 1 : plane == VP8_MODE_PLANE ? 27 : 18;
    return (top + y) * VP8_STRIDE + (plane == 2 ? 20 : 4) + x;
}

/* A block's plane, and its first sample's place in the macroblock. */
struct vp8_spot {
    i32 plane, x, y;
};

K_FN struct vp8_spot vp8_block_spot(i32 block)
{
    struct vp8_spot luma = {0, 4 * (block & 3), block & 12};
    struct vp8_spot chroma = {(block >> 2) - 3, 4 * (block & 1), 2 * (block & 2)};
    return block < VP8_LUMA_BLOCKS ? luma : chroma;
}

K_FN i32 vp8_block_at(i32 block)
{
    struct vp8_spot spot = vp8_block_spot(block);
    return vp8_canvas_at(spot.plane, spot.x, spot.y);
}

K_FN i32 vp8_mode_at(i32 block)
{
    return vp8_canvas_at(VP8_MODE_PLANE, block & 3, block >> 2);
}

K_FN i32 vp8_border_plane(i32 index)
{
    return max_int(index / 8 - 1, 0);
}

K_FN i32 vp8_border_place(i32 index)
{
    return index < 16 ? index : index % 8;
}

/* What the macroblock below has above it. */
K_FN u8 vp8_bottom(SHARED const u8 *canvas, i32 index)
{
    i32 plane = vp8_border_plane(index);
    return canvas[vp8_canvas_at(plane, vp8_border_place(index), vp8_canvas_side(plane) - 1)];
}

/* The first half of a move to `column`: the right side becomes the left border. */
K_FN void vp8_set_left(SHARED u8 *canvas, i32 index, i32 column, i32 row)
{
    i32 plane = vp8_border_plane(index), y = vp8_border_place(index);
    SHARED u8 *left = canvas + vp8_canvas_at(plane, -1, y);
    i32 side = vp8_canvas_side(plane);
    left[0] = column ? left[side] : plane == VP8_MODE_PLANE ? VP8_DC : 129;
    if (y == 0)
        left[-VP8_STRIDE] = column ? left[side - VP8_STRIDE] : row ? 129 : 127;
}

/* Where a long border's value is among the vp8_bottom()s of the row above, laid end to end. */
K_FN i32 vp8_above_source(struct vp8_grid grid, i32 index, i32 column)
{
    bool is_past_edge = index >= VP8_BORDER && column == grid.columns - 1;
    return column * VP8_BORDER + (is_past_edge ? 15 : index);
}

K_FN u8 vp8_above_first_row(i32 index)
{
    return index >= 32 && index < VP8_BORDER ? VP8_DC : 127;
}

/* The second half. Every block of luma's last column continues its row above with the same four. */
K_FN void vp8_set_above(SHARED u8 *canvas, i32 index, u8 value)
{
    if (index < VP8_BORDER) {
        canvas[vp8_canvas_at(vp8_border_plane(index), vp8_border_place(index), -1)] = value;
        return;
    }
    UNROLL
    for (i32 y = -1; y < 15; y += 4)
        canvas[vp8_canvas_at(0, 16 + index - VP8_BORDER, y)] = value;
}

/* What VP8_DC predicts for a whole plane, from the borders that lie in the picture. */
K_FN i32 vp8_border_mean(SHARED const u8 *canvas, i32 plane, bool has_left, bool has_above)
{
    SHARED const u8 *first = canvas + vp8_canvas_at(plane, 0, 0);
    i32 left = 0, above = 0, side = vp8_side(plane);
    for (i32 i = 0; i < side; i++) {
        left += first[i * VP8_STRIDE - 1];
        above += first[i - VP8_STRIDE];
    }
    i32 sum = (has_left ? left : above) + (has_above ? above : left);
    return has_left || has_above ? (sum + side) >> (plane ? 4 : 5) : 128;
}

/*
 * The ten modes of a block predict its pixels from these few values, its taps. The edge runs up the
 * block's left side, through the corner at 4, and along eight samples of the row above.
 */
#define VP8_TAPS_OF_THREE 0 /* Thirteen, each centred on a sample of the edge. */
#define VP8_TAP_MEAN 13
#define VP8_TAPS_OF_TWO 16 /* Thirteen, each between a sample and the one before it. */
#define VP8_TAPS_TM 32     /* One for each pixel. */
#define VP8_TAPS 48

K_FN i32 vp8_edge(SHARED const u8 *first, i32 index)
{
    i32 along = clamp_int(index, 0, 12);
    return first[along < 4 ? (3 - along) * VP8_STRIDE - 1 : along - 5 - VP8_STRIDE];
}

K_FN u8 vp8_tap(SHARED const u8 *first, i32 tap)
{
    i32 i = tap % 16;
    if (tap >= VP8_TAPS_TM)
        return (u8)clamp_int(
            vp8_edge(first, 3 - i / 4) + vp8_edge(first, 5 + i % 4) - vp8_edge(first, 4), 0, 255);
    if (tap == VP8_TAP_MEAN) {
        i32 sum = 4;
        UNROLL
        for (i32 k = 0; k < 4; k++)
            sum += vp8_edge(first, k) + vp8_edge(first, 5 + k);
        return (u8)(sum >> 3);
    }
    i32 third = vp8_edge(first, tap < VP8_TAPS_OF_TWO ? i + 1 : i - 1);
    return (u8)((vp8_edge(first, i - 1) + 2 * vp8_edge(first, i) + third + 2) >> 2);
}
