#pragma once

#include "kernels/gpu/keep.h"
#include "kernels/maths/dabs.h"

/* A thread keeps a column of so many pixels in registers, across all the dabs of its bin. */
#define DABS_ROWS (DABS_TILE_SIDE * DABS_TILE_SIDE / GPU_GROUP_SIZE)

struct dab_column {
    struct pixel wet[DABS_ROWS];
    float grain[DABS_ROWS];
};

K_FN void paint_column(i32 tip, i32 lay, struct dab_column *column, GLOBAL const struct dab *dab,
                       struct view atlas, i32 x, i32 top)
{
    UNROLL
    for (i32 j = 0; j < DABS_ROWS; j++)
        column->wet[j] = dab_lay(lay, dab, column->wet[j],
                                 dab_coverage(tip, dab, atlas, x, top + j, column->grain[j]));
}

K_FN void paint_bin(struct dab_column *column, struct task task, struct bin bin, i32 x, i32 top)
{
    struct view atlas = task.src[DABS_TIP];
    for (; bin.next < bin.end; bin.next++) {
        GLOBAL const struct dab *dab = (GLOBAL const struct dab *)task.table + *bin.next;
        if (rect_is_empty(rect_intersect(dab->box, make_rect(x, top, 1, DABS_ROWS))))
            continue;
        if (dab->tip == TIP_ROUND && dab->lay == LAY_NORMAL)
            paint_column(TIP_ROUND, LAY_NORMAL, column, dab, atlas, x, top);
        else
            paint_column(dab->tip, dab->lay, column, dab, atlas, x, top);
    }
}

K_FN float grain_at(struct view texture, float strength, i32 x, i32 y)
{
    struct shape shape = texture.at.shape;
    return grain_of(luma(view_load(texture, x % shape.width, y % shape.height)), strength);
}

/* Where a wet pixel waits for the next round. */
K_FN GLOBAL struct pixel *paused_pixel(struct task task, i32 x, i32 y)
{
    return (GLOBAL struct pixel *)task.tally + (y - task.rect.y) * task.rect.width +
           (x - task.rect.x);
}

K_ENTRY void k_dabs(TASK_PARAMETERS, struct dabs_args args)
{
    struct task task = TASK;
    i32 left = (task.rect.x & -DABS_TILE_SIDE) + group_x() * DABS_TILE_SIDE;
    i32 top = (task.rect.y & -DABS_TILE_SIDE) + group_y() * DABS_TILE_SIDE;
    struct rect tile =
        rect_intersect(task.rect, make_rect(left, top, DABS_TILE_SIDE, DABS_TILE_SIDE));
    struct bin bin = {0, 0};
    if (!rect_is_empty(rect_intersect(tile, args.area)))
        bin = bin_at(task.table, &args, left, top);
    bool resumes = frame.round.start > 0;
    if (bin_size(bin) <= frame.round.start &&
        (resumes || (tile.x == left && keep_tile(task, tile))))
        return;
    bin.next += frame.round.start;
    bool pauses = bin_size(bin) > frame.round.length;
    if (pauses)
        bin.end = bin.next + frame.round.length;

    i32 x = left + group_thread() % DABS_TILE_SIDE;
    top += group_thread() / DABS_TILE_SIDE * DABS_ROWS;
    if (rect_is_empty(rect_intersect(tile, make_rect(x, top, 1, DABS_ROWS))))
        return;
    struct dab_column column;
    UNROLL
    for (i32 j = 0; j < DABS_ROWS; j++) {
        bool inside = rect_holds(tile, x, top + j);
        struct pixel pixel = make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
        if (inside)
            pixel = view_load(task.src[DABS_PIXELS], x, top + j);
        column.wet[j] = args.stays_wet ? pixel : make_wet(args.medium.isolated, pixel);
        if (inside && resumes)
            column.wet[j] = *paused_pixel(task, x, top + j);
        column.grain[j] = inside && args.grain > 0.0f && rect_holds(args.area, x, top + j)
                              ? grain_at(task.src[DABS_TEXTURE], args.grain, x, top + j)
                              : 0.0f;
    }
    paint_bin(&column, task, bin, x, top);
    UNROLL
    for (i32 j = 0; j < DABS_ROWS; j++) {
        if (!rect_holds(tile, x, top + j))
            continue;
        struct pixel pixel = column.wet[j];
        if (pauses) {
            *paused_pixel(task, x, top + j) = pixel;
            continue;
        }
        if (!args.stays_wet)
            pixel = make_dry(args.medium, view_load(task.src[DABS_PIXELS], x, top + j), pixel,
                             task.dst.at.shape.type);
        view_store(task.dst, x, top + j, pixel);
    }
}

K_ENTRY void k_dry(TASK_PARAMETERS, struct dry_args args)
{
    struct task task = TASK;
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    struct pixel pixel = view_load(task.src[DRY_PICTURE], x, y);
    if (rect_holds(args.area, x, y)) {
        struct pixel wet = view_load(view_known_as(task.src[DRY_WET], SAMPLE_F32, 4), x, y);
        if (wet.a == wet.a) {
            pixel = view_load(task.src[DRY_BEFORE], x, y);
            pixel = args.undoes ? pixel : make_dry(args.medium, pixel, wet, task.dst.at.shape.type);
        }
    }
    view_store(task.dst, x, y, pixel);
}
