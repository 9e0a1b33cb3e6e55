/*
 * VP8 decoding, in the order of the launches. Prediction and the loop filter both need the row of
 * macroblocks above, so a group takes a row and follows the one above it, as in the search.
 */
#pragma once

#include "kernels/gpu/vp8_search.h"
#include "kernels/maths/jpeg_decode.h"
#include "kernels/maths/vp8_decode.h"

/* A thread to each block. dst: the residuals. src0: the frame. It clears src1, the mail. */
K_ENTRY void k_vp8_residuals(TASK_PARAMETERS, struct vp8_decode_args args)
{
    GLOBAL struct vp8_read_frame *read = (GLOBAL struct vp8_read_frame *)src0;
    i32 thread = group_x() * GPU_GROUP_SIZE + group_thread(), index = thread / VP8_Y2;
    i32 threads = VP8_Y2 * vp8_macroblock_count(args.grid);
    if (thread >= threads)
        return;
    for (i32 i = thread; i < vp8_decode_mail_words(args.grid); i += threads)
        ((GLOBAL u32 *)src1)[i] = 0;
    if (!vp8_find_residual(read, index, thread % VP8_Y2,
                           (GLOBAL struct vp8_residual *)dst_pixels + index))
        read->overflowed = 1;
}

/* Two macroblocks in a ring, and a gap that spreads the rows over the banks. */
#define VP8_WINDOW_STRIDE 36

/* What a group's threads share. Each K_STAGE below is one thread's part of a stage. */
struct vp8_row_group {
    struct vp8_read_frame frame;
    struct vp8_residual residual;
    u32 row;
    u8 canvas[VP8_CANVAS_BYTES]; /* Before the loop filter. */
    u8 above[VP8_LONG_BORDER];
    /* After it: this macroblock and the one before, under four rows of those above. */
    u8 window[3][20][VP8_WINDOW_STRIDE];
};

K_FN GLOBAL u32 *vp8_mail_of(SHARED const struct vp8_row_group *group, GLOBAL u32 *mail, i32 column,
                             i32 rows_up)
{
    return mail + 1 +
           VP8_DECODE_MAIL * (((i32)group->row - rows_up) * group->frame.grid.columns + column);
}

/* `x` counts from the picture's left, and `y` from the macroblock's top. */
K_FN SHARED u8 *vp8_window_at(SHARED struct vp8_row_group *group, i32 plane, i32 x, i32 y)
{
    return &group->window[plane][y + 4][x & 31];
}

K_STAGE void vp8_row_start(SHARED struct vp8_row_group *group, i32 thread, GLOBAL const u32 *frame)
{
    if (thread < (i32)(sizeof group->frame / 4))
        ((SHARED u32 *)&group->frame)[thread] = frame[thread];
}

K_STAGE void vp8_row_load(SHARED struct vp8_row_group *group, i32 thread, i32 column,
                          GLOBAL const u32 *residuals, GLOBAL u32 *mail)
{
    struct vp8_grid grid = group->frame.grid;
    i32 row = (i32)group->row, words = sizeof group->residual / 4,
        word = GPU_GROUP_SIZE - 1 - thread;
    if (word < words)
        ((SHARED u32 *)&group->residual)[word] =
            residuals[(row * grid.columns + column) * words + word];
    if (thread < VP8_BORDER)
        vp8_set_left(group->canvas, thread, column, row);
    if (thread < VP8_LONG_BORDER) {
        i32 source = vp8_above_source(grid, thread, column);
        group->above[thread] =
            row ? (u8)mail_await(vp8_mail_of(group, mail, source / VP8_BORDER, 1) +
                                 source % VP8_BORDER)
                : vp8_above_first_row(thread);
    }
}

K_STAGE void vp8_row_set_above(SHARED struct vp8_row_group *group, i32 thread)
{
    if (thread < VP8_LONG_BORDER)
        vp8_set_above(group->canvas, thread, group->above[thread]);
}

K_FN void vp8_add_residual(SHARED struct vp8_row_group *group, i32 block, i32 pixel, i32 predicted)
{
    group->canvas[vp8_block_at(block) + pixel / 4 * VP8_STRIDE + pixel % 4] =
        (u8)clamp_int(predicted + group->residual.samples[block][pixel], 0, 255);
}

K_STAGE void vp8_row_predict_whole(SHARED struct vp8_row_group *group, i32 thread, i32 column)
{
    i32 first = group->residual.is_split ? 16 * VP8_LUMA_BLOCKS : 0;
    for (i32 item = first + thread; item < 16 * VP8_Y2; item += GPU_GROUP_SIZE) {
        struct vp8_spot spot = vp8_block_spot(item / 16);
        i32 mode = spot.plane ? group->residual.chroma_mode : group->residual.modes[0];
        i32 left = group->canvas[vp8_canvas_at(spot.plane, -1, spot.y + item / 4 % 4)];
        i32 above = group->canvas[vp8_canvas_at(spot.plane, spot.x + item % 4, -1)];
        i32 corner = group->canvas[vp8_canvas_at(spot.plane, -1, -1)];
        vp8_add_residual(group, item / 16, item % 16,
                         mode == VP8_DC
                             ? vp8_border_mean(group->canvas, spot.plane, column, group->row)
                         : mode == VP8_VE ? above
                         : mode == VP8_HE ? left
                                          : clamp_int(left + above - corner, 0, 255));
    }
}

/* A warp to each of the step's blocks. */
K_STAGE void vp8_row_predict_split(SHARED struct vp8_row_group *group, i32 thread, i32 step)
{
    i32 block = vp8_block_of_step(step, thread / 32), pixel = thread % 32;
    if (group->residual.is_split && block >= 0 && pixel < 16)
        vp8_add_residual(group, block, pixel,
                         vp8_tap(group->canvas + vp8_block_at(block),
                                 group->frame.taps[pixel][group->residual.modes[block]]));
}

K_FN void vp8_filter_own_line(SHARED const struct vp8_row_group *group, i32 *line, i32 plane,
                              bool has_neighbour)
{
    SHARED const struct vp8_residual *own = &group->residual;
    vp8_filter_line(line, plane, group->frame.filters[own->segment][own->is_split], has_neighbour,
                    own->filters_inside);
}

/* A thread takes each row from the canvas to the window, and others pass the canvas's border on. */
K_STAGE void vp8_row_filter_rows(SHARED struct vp8_row_group *group, i32 thread, i32 column,
                                 GLOBAL u32 *mail)
{
    i32 sender = thread - VP8_LINES;
    if (sender >= 0) {
        if (sender < VP8_BORDER)
            mail_send(vp8_mail_of(group, mail, column, 0) + sender,
                      vp8_bottom(group->canvas, sender));
        return;
    }
    i32 plane = vp8_border_plane(thread), y = vp8_border_place(thread), side = vp8_side(plane);
    i32 line[20];
    UNROLL
    for (i32 x = -4; x < 16; x++)
        line[4 + x] = x < 0 ? *vp8_window_at(group, plane, side * column + x, y)
                            : group->canvas[vp8_canvas_at(plane, x % side, y)];
    vp8_filter_own_line(group, line, plane, column);
    UNROLL
    for (i32 x = -4; x < 16; x++)
        if (x < side)
            *vp8_window_at(group, plane, side * column + x, y) = (u8)line[4 + x];
}

K_FN void vp8_filter_column(SHARED struct vp8_row_group *group, i32 index, i32 column,
                            GLOBAL u32 *mail)
{
    i32 plane = vp8_border_plane(index), side = vp8_side(plane), line[20];
    i32 x = side * column + vp8_border_place(index);
    u32 above = 0;
    if (group->row) {
        GLOBAL u32 *words = vp8_mail_of(group, mail, column, 1) + VP8_BORDER + index;
        above = mail_await(words) | mail_await(words + VP8_LINES) << 16;
    }
    UNROLL
    for (i32 y = -4; y < 16; y++)
        line[4 + y] = y < 0 ? (i32)byte_of(above, y + 4) : *vp8_window_at(group, plane, x, y);
    vp8_filter_own_line(group, line, plane, group->row);
    UNROLL
    for (i32 y = -4; y < 16; y++)
        *vp8_window_at(group, plane, x, y) = (u8)line[4 + y];
}

/* The last four rows go to the group below, which has still to filter them. */
K_FN void vp8_store_column(SHARED struct vp8_row_group *group, i32 index, i32 column,
                           GLOBAL u8 *planes, GLOBAL u32 *mail)
{
    struct vp8_grid grid = group->frame.grid;
    i32 plane = vp8_border_plane(index), side = vp8_side(plane), row = (i32)group->row;
    i32 x = side * column + vp8_border_place(index), end = row + 1 < grid.rows ? side - 4 : side;
    for (i32 y = end; y < side; y += 2)
        mail_send(
            vp8_mail_of(group, mail, column, 0) + VP8_BORDER + index + (y - end) / 2 * VP8_LINES,
            *vp8_window_at(group, plane, x, y) | (u32)*vp8_window_at(group, plane, x, y + 1) << 8);
    for (i32 y = row ? -4 : 0; y < end; y++)
        planes[vp8_row_offset(grid, plane, side * row + y) + x] =
            *vp8_window_at(group, plane, x, y);
}

/* Meanwhile it stores the macroblock before, so `column` goes one past the last. */
K_STAGE void vp8_row_filter_columns(SHARED struct vp8_row_group *group, i32 thread, i32 column,
                                    GLOBAL u8 *planes, GLOBAL u32 *mail)
{
    if (thread < VP8_LINES && column > 0)
        vp8_store_column(group, thread, column - 1, planes, mail);
    else if (thread / VP8_LINES == 1 && column < group->frame.grid.columns)
        vp8_filter_column(group, thread - VP8_LINES, column, mail);
}

/* dst: the planes. src0: the frame. src1: the mail. src2: the residuals. */
K_LEAN_ENTRY void k_vp8_reconstruct(TASK_PARAMETERS, struct vp8_decode_args args)
{
    SHARED_ARRAY struct vp8_row_group group;
    GLOBAL u32 *mail = (GLOBAL u32 *)src1;
    i32 thread = group_thread();
    vp8_row_start(&group, thread, (GLOBAL const u32 *)src0);
    group_take_turn(mail, &group.row);
    for (i32 column = 0; column < args.grid.columns; column++) {
        vp8_row_load(&group, thread, column, (GLOBAL const u32 *)src2, mail);
        group_barrier();
        vp8_row_set_above(&group, thread);
        group_barrier();
        vp8_row_predict_whole(&group, thread, column);
        for (i32 step = 0; step < VP8_SPLIT_STEPS; step++) {
            vp8_row_predict_split(&group, thread, step);
            group_barrier();
        }
        vp8_row_filter_rows(&group, thread, column, mail);
        group_barrier();
        vp8_row_filter_columns(&group, thread, column, dst_pixels, mail);
        group_barrier();
    }
    vp8_row_filter_columns(&group, thread, args.grid.columns, dst_pixels, mail);
}

/* libwebp weighs the nearest chroma 3 to 1 along each axis, as libjpeg does. */
K_FN i32 vp8_chroma_at(GLOBAL const u8 *planes, struct vp8_grid grid, i32 plane, struct shape shape,
                       i32 x, i32 y)
{
    GLOBAL const u8 *near = planes + vp8_row_offset(grid, plane, y / 2);
    GLOBAL const u8 *far = planes + vp8_row_offset(grid, plane, jpeg_far_sample(y, shape.height));
    i32 beside = jpeg_far_sample(x, shape.width);
    return (9 * near[x / 2] + 3 * (near[beside] + far[x / 2]) + far[beside] + 8) >> 4;
}

/* A thread to each pixel. src0: the planes. */
K_ENTRY void k_vp8_pixels(TASK_PARAMETERS, struct vp8_decode_args args)
{
    struct task task = TASK;
    struct shape shape = task.dst.at.shape;
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    u32 rgb = vp8_to_rgb(src0[vp8_row_offset(args.grid, 0, y) + x],
                         vp8_chroma_at(src0, args.grid, 1, shape, x, y),
                         vp8_chroma_at(src0, args.grid, 2, shape, x, y));
    UNROLL
    for (i32 i = 0; i < 3; i++)
        view_at(task.dst, x, y)[i] = (u8)byte_of(rgb, i);
}
