/* From RGB or RGBA to the samples that VP8 codes: BT.601 with studio range, and 4:2:0. */
#pragma once

#include "kernels/maths/vp8.h"
#include "kernels/task.h"

K_FN u8 vp8_luma(i32 r, i32 g, i32 b)
{
    return (u8)((16829 * r + 33039 * g + 6416 * b + (33 << 15)) >> 16);
}

/* Both take sums of four pixels. */
K_FN u8 vp8_u(i32 r, i32 g, i32 b)
{
    return (u8)((28784 * b - 9714 * r - 19070 * g + (257 << 17)) >> 18);
}

K_FN u8 vp8_v(i32 r, i32 g, i32 b)
{
    return (u8)((28784 * r - 24103 * g - 4681 * b + (257 << 17)) >> 18);
}

struct vp8_color {
    i32 rgb[3];
};

K_FN struct rect vp8_macroblock_rect(struct shape shape, i32 column, i32 row)
{
    return rect_intersect(make_rect(16 * column, 16 * row, 16, 16), shape_rect(shape));
}

/* Nobody sees the colour of a transparent pixel, so it gets the mean of its macroblock's others. */
K_FN struct vp8_color vp8_hidden_color(struct view src, i32 column, i32 row)
{
    struct rect rect = vp8_macroblock_rect(src.at.shape, column, row);
    struct vp8_color sum = {{0, 0, 0}};
    i32 count = 0;
    for (i32 y = 0; y < rect.height; y++) {
        GLOBAL const u8 *pixel = view_at(src, rect.x, rect.y + y);
        for (i32 x = 0; x < rect.width; x++, pixel += 4) {
            i32 shows = pixel[3] != 0;
            count += shows;
            UNROLL
            for (i32 c = 0; c < 3; c++)
                sum.rgb[c] += shows * pixel[c];
        }
    }
    UNROLL
    for (i32 c = 0; c < 3; c++)
        sum.rgb[c] = count ? sum.rgb[c] / count : 128;
    return sum;
}

/* Two by two pixels, which share their chroma. */
struct vp8_quad {
    u8 luma[4], u, v;
};

/* Each row's second pixel lies `next` bytes after its first. */
K_FN struct vp8_quad vp8_convert_quad(GLOBAL const u8 *upper, GLOBAL const u8 *lower, i32 next,
                                      bool may_hide, struct vp8_color hidden)
{
    struct vp8_quad quad;
    i32 sums[3] = {0, 0, 0};
    /* Beside a pixel that shows, a hidden one must not tint the chroma. */
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        GLOBAL const u8 *pixel = (i < 2 ? upper : lower) + i % 2 * next;
        UNROLL
        for (i32 c = 0; c < 3; c++)
            hidden.rgb[c] = may_hide && pixel[3] ? pixel[c] : hidden.rgb[c];
    }
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        GLOBAL const u8 *pixel = (i < 2 ? upper : lower) + i % 2 * next;
        i32 rgb[3];
        UNROLL
        for (i32 c = 0; c < 3; c++) {
            i32 own = pixel[c];
            rgb[c] = may_hide && !pixel[3] ? hidden.rgb[c] : own;
            sums[c] += rgb[c];
        }
        quad.luma[i] = vp8_luma(rgb[0], rgb[1], rgb[2]);
    }
    quad.u = vp8_u(sums[0], sums[1], sums[2]);
    quad.v = vp8_v(sums[0], sums[1], sums[2]);
    return quad;
}

/* Converts the quad at (x, y) of the chroma planes. Past the picture, its edge repeats. */
K_FN void vp8_convert_at(GLOBAL u8 *planes, struct vp8_grid grid, struct view src, i32 x, i32 y,
                         struct vp8_color hidden)
{
    struct shape shape = src.at.shape;
    i32 left = min_int(2 * x, shape.width - 1), last_row = shape.height - 1;
    struct vp8_quad quad =
        vp8_convert_quad(view_at(src, left, min_int(2 * y, last_row)),
                         view_at(src, left, min_int(2 * y + 1, last_row)),
                         left < shape.width - 1 ? shape.channels : 0, shape.channels == 4, hidden);
    UNROLL
    for (i32 i = 0; i < 4; i++)
        planes[vp8_row_offset(grid, 0, 2 * y + i / 2) + 2 * x + i % 2] = quad.luma[i];
    planes[vp8_row_offset(grid, 1, y) + x] = quad.u;
    planes[vp8_row_offset(grid, 2, y) + x] = quad.v;
}
