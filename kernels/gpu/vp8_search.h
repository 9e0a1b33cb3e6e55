/*
 * VP8 encoding, first two launches: the planes, and the search. A group searches a row of
 * macroblocks, up to two columns behind the row above, whose borders reach it through a mailbox.
 */
#pragma once

#include "kernels/gpu/mailbox.h"
#include "kernels/maths/vp8_color.h"
#include "kernels/maths/vp8_launch.h"
#include "kernels/maths/vp8_search.h"

/* A split macroblock's blocks follow each other in the same way, at most two at a step. */
#define VP8_SPLIT_STEPS 10

/* A thread to a quad. dst: the planes. src0: the image. It clears src1, the mail, and src2. */
K_ENTRY void k_vp8_convert(TASK_PARAMETERS, struct vp8_args args)
{
    struct task task = TASK;
    struct vp8_grid grid = args.grid;
    i32 x = thread_x(), y = thread_y(), quad = y * 8 * grid.columns + x;
    if (group_x() == 0 && group_y() == 0)
        for (i32 i = group_thread(); i < VP8_COUNTS; i += GPU_GROUP_SIZE)
            ((GLOBAL u32 *)src2)[i] = 0;
    if (x >= 8 * grid.columns)
        return;
    if (quad < vp8_search_mail_words(grid))
        ((GLOBAL u32 *)src1)[quad] = 0;
    struct vp8_color hidden = {{0, 0, 0}};
    if (task.src[0].at.shape.channels == 4)
        hidden = vp8_hidden_color(task.src[0], x / 8, y / 8);
    vp8_convert_at(dst_pixels, grid, task.src[0], x, y, hidden);
}

/* The block that a slot has at a step, or -1. */
K_FN i32 vp8_block_of_step(i32 step, i32 slot)
{
    i32 x = step % 2 + 2 * slot, y = step / 2 - slot;
    return slot < VP8_SLOTS && y >= 0 && y < 4 ? 4 * y + x : -1;
}

/* What a group's threads share. Each K_STAGE below is one thread's part of a stage. */
struct vp8_group {
    struct vp8_search search;
    struct vp8_plan plan;
    struct vp8_grid grid;
    u32 row;
    u8 above[VP8_BORDER];
};

K_STAGE void vp8_stage_start(SHARED struct vp8_group *group, i32 thread, GLOBAL const u32 *plan,
                             i32 columns, i32 rows)
{
    for (i32 i = thread; i < (i32)(sizeof group->plan / 4); i += GPU_GROUP_SIZE)
        ((SHARED u32 *)&group->plan)[i] = plan[i];
    if (thread == 0) {
        group->grid.columns = columns;
        group->grid.rows = rows;
    }
}

/* Waits until the row above has come that far. */
K_FN u8 vp8_await_above(SHARED const struct vp8_group *group, GLOBAL u32 *bottoms, i32 column,
                        i32 index)
{
    if (group->row == 0)
        return vp8_above_first_row(index);
    i32 row_start = ((i32)group->row - 1) * group->grid.columns * VP8_BORDER;
    return (u8)mail_await(bottoms + row_start + vp8_above_source(group->grid, index, column));
}

K_STAGE void vp8_stage_load(SHARED struct vp8_group *group, i32 thread, i32 column,
                            GLOBAL const u8 *planes, GLOBAL u32 *bottoms)
{
    i32 row = (i32)group->row, loader = thread - 64;
    if (thread < VP8_BORDER) {
        vp8_set_left(group->search.canvas.bytes, thread, column, row);
        group->above[thread] = vp8_await_above(group, bottoms, column, thread);
    } else if (loader >= 0 && loader < 4 * VP8_Y2) {
        i32 block = loader % VP8_Y2, y = loader / VP8_Y2;
        u32 word =
            *(GLOBAL const u32 *)(planes + vp8_samples_offset(group->grid, column, row, block, y));
        UNROLL
        for (i32 x = 0; x < 4; x++)
            group->search.source[4 * y + x][block] = (float)byte_of(word, x);
    }
}

K_STAGE void vp8_stage_measure(SHARED struct vp8_group *group, i32 thread)
{
    if (thread < VP8_BORDER)
        vp8_set_above(group->search.canvas.bytes, thread, group->above[thread]);
    else if (thread >= 64 && thread < 64 + VP8_LUMA_BLOCKS)
        vp8_measure_activity(&group->search, thread - 64);
}

K_STAGE void vp8_stage_means(SHARED struct vp8_group *group, i32 thread, i32 column)
{
    SHARED struct vp8_search *search = &group->search;
    if (thread < 3)
        search->means[thread] = vp8_border_mean(search->canvas.bytes, thread, column, group->row);
    else if (thread == 32)
        vp8_choose_segment(search, &group->plan);
    else if (thread >= 64 && thread < 64 + VP8_Y2)
        vp8_gather_borders(search, thread - 64);
}

K_STAGE void vp8_stage_predict_whole(SHARED struct vp8_group *group, i32 thread)
{
    for (i32 item = thread; item < 16 * VP8_Y2; item += GPU_GROUP_SIZE)
        vp8_predict_whole(&group->search, item % VP8_Y2, item / VP8_Y2);
}

/* Each slot has half of the threads, and each kind of tap a warp, which then keeps together. */
K_STAGE void vp8_stage_taps(SHARED struct vp8_group *group, i32 thread, i32 step)
{
    i32 slot = thread / 128, kind = thread / 32 % 4, own = thread % 32;
    i32 block = vp8_block_of_step(step, slot);
    if (16 * kind < VP8_TAPS) {
        if (block >= 0 && own < 16)
            vp8_find_tap(&group->search, slot, block, 16 * kind + own);
    } else if (step == 1) {
        vp8_predict_y2(&group->search, 2 * slot + own / 16, own % 16);
    }
}

K_STAGE void vp8_stage_predict_split(SHARED struct vp8_group *group, i32 thread, i32 step)
{
    i32 slot = thread / 128, mode = thread % 16, pixel = thread / 16 % 8;
    i32 block = vp8_block_of_step(step, slot);
    if (block >= 0 && mode < VP8_MODES) {
        vp8_predict_split(&group->search, &group->plan, slot, block, mode, pixel);
        vp8_predict_split(&group->search, &group->plan, slot, block, mode, pixel + 8);
    }
}

/* The block type of a trial that runs at this step, or -1. Whole modes ride on the first two. */
K_FN i32 vp8_type_of_trial(i32 trial, i32 step)
{
    if (trial < VP8_SPLIT_TRIALS)
        return step != 0 ? -1 : trial < VP8_CHROMA_TRIALS ? VP8_TYPE_AC : VP8_TYPE_CHROMA;
    if (trial >= VP8_Y2_TRIALS)
        return step == 1 && trial < VP8_Y2_TRIALS + VP8_WHOLE_MODES ? VP8_TYPE_Y2 : -1;
    bool has_block = vp8_block_of_step(step, (trial - VP8_SPLIT_TRIALS) / 16) >= 0;
    return has_block && trial % 16 < VP8_MODES ? VP8_TYPE_SPLIT : -1;
}

K_STAGE void vp8_stage_try(SHARED struct vp8_group *group, i32 thread, i32 step)
{
    i32 type = vp8_type_of_trial(thread, step);
    if (type >= 0)
        vp8_try(&group->search, group->plan.quantizers[group->search.result.segment][type], thread);
}

/* The macroblock above and to the right is first needed at step 3, and awaited only then. */
K_STAGE void vp8_stage_choose_split(SHARED struct vp8_group *group, i32 thread, i32 step,
                                    i32 column, GLOBAL u32 *bottoms)
{
    i32 slot = thread / 32, block = vp8_block_of_step(step, slot), helper = thread - 32 * VP8_SLOTS;
    if (block >= 0 && thread % 32 == 0)
        vp8_choose_split(&group->search, &group->plan, slot, block);
    else if (step == 1 && helper >= 0 && helper < VP8_WHOLE_MODES)
        vp8_sum_whole_costs(&group->search, &group->plan, helper);
    else if (step == 2 && helper >= 0 && helper < VP8_LONG_BORDER - VP8_BORDER)
        vp8_set_above(group->search.canvas.bytes, VP8_BORDER + helper,
                      vp8_await_above(group, bottoms, column, VP8_BORDER + helper));
}

K_STAGE void vp8_stage_choose_whole(SHARED struct vp8_group *group, i32 thread)
{
    if (thread != 0)
        return;
    i32 budget = vp8_split_budget(&group->search, &group->plan);
    for (i32 block = 0; block < VP8_LUMA_BLOCKS; block++)
        budget -= group->search.split_costs[block];
    vp8_choose_whole(&group->search, &group->plan, budget > 0);
}

K_STAGE void vp8_stage_decode(SHARED struct vp8_group *group, i32 block)
{
    SHARED struct vp8_search *search = &group->search;
    if (block >= VP8_Y2 || (block < VP8_LUMA_BLOCKS && search->result.is_split))
        return;
    struct vp8_choice choice = vp8_whole_choice(search, &group->plan, block);
    vp8_decode(search, choice, block, block < VP8_LUMA_BLOCKS);
    vp8_keep(search, block, choice.trial);
}

K_STAGE void vp8_stage_store(SHARED struct vp8_group *group, i32 thread, i32 column,
                             GLOBAL u32 *bottoms, GLOBAL u32 *macroblocks, GLOBAL u32 *levels)
{
    SHARED const struct vp8_search *search = &group->search;
    i32 index = (i32)group->row * group->grid.columns + column, words = sizeof search->result / 4;
    if (thread < VP8_BORDER)
        mail_send(bottoms + index * VP8_BORDER + thread, vp8_bottom(search->canvas.bytes, thread));
    if (thread < words)
        macroblocks[index * words + thread] = ((SHARED const u32 *)&search->result)[thread];
    if (thread < VP8_LEVELS / 2)
        levels[index * (VP8_LEVELS / 2) + thread] = ((SHARED const u32 *)search->levels)[thread];
}

/* dst: the levels. src0: the planes. src1: the mail. src2: the macroblocks. */
K_LEAN_ENTRY void k_vp8_search(TASK_PARAMETERS, struct vp8_args args)
{
    SHARED_ARRAY struct vp8_group group;
    GLOBAL u32 *mail = (GLOBAL u32 *)src1, *bottoms = mail + 1;
    i32 thread = group_thread();
    vp8_stage_start(&group, thread, (GLOBAL const u32 *)tables, args.grid.columns, args.grid.rows);
    group_take_turn(mail, &group.row);
    for (i32 column = 0; column < args.grid.columns; column++) {
        vp8_stage_load(&group, thread, column, src0, bottoms);
        group_barrier();
        vp8_stage_measure(&group, thread);
        group_barrier();
        vp8_stage_means(&group, thread, column);
        group_barrier();
        vp8_stage_predict_whole(&group, thread);
        for (i32 step = 0; step < VP8_SPLIT_STEPS; step++) {
            vp8_stage_taps(&group, thread, step);
            group_barrier();
            vp8_stage_predict_split(&group, thread, step);
            group_barrier();
            vp8_stage_try(&group, thread, step);
            group_barrier();
            vp8_stage_choose_split(&group, thread, step, column, bottoms);
            group_barrier();
        }
        vp8_stage_choose_whole(&group, thread);
        group_barrier();
        vp8_stage_decode(&group, thread);
        group_barrier();
        vp8_stage_store(&group, thread, column, bottoms, (GLOBAL u32 *)src2,
                        (GLOBAL u32 *)dst_pixels);
    }
}
