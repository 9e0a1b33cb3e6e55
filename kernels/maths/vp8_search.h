/*
 * The choice of one VP8 macroblock's segment, modes and levels, by rate and distortion. Every mode
 * is tried on every block. Each function does one item of a stage: a GPU gives the items to
 * threads, and the CPU to a vector's lanes. They stand in the order of the stages.
 */
#pragma once

#include "kernels/maths/vp8_canvas.h"
#include "kernels/maths/vp8_transform.h"

/* A trial is one block under one mode. There are two slots for blocks of a split macroblock. */
#define VP8_LUMA_TRIALS 0
#define VP8_CHROMA_TRIALS 64
#define VP8_SPLIT_TRIALS 96
#define VP8_Y2_TRIALS 128
#define VP8_TRIALS 144
#define VP8_SLOTS 2

/* The last index of the float arrays is the one that runs across lanes. */
struct vp8_search {
    float residuals[16][VP8_TRIALS], trial_levels[16][VP8_TRIALS], trial_dcs[VP8_TRIALS];
    i32 costs[VP8_TRIALS];
    float source[16][32];
    /* For each block, the samples of the macroblock's borders that are in line with it. */
    float above[4][32], left[4][32], corner[32];
    i32 activities[VP8_LUMA_BLOCKS], split_costs[VP8_LUMA_BLOCKS];
    u8 taps[VP8_SLOTS][VP8_TAPS];
    i32 y2_dcs[VP8_LUMA_BLOCKS], lengths[32];
    u32 decoded[4][32]; /* A word for each row of a block. */
    union {
        u8 bytes[VP8_CANVAS_BYTES];
        u32 words[VP8_CANVAS_BYTES / 4];
    } canvas;
    i32 means[3], whole_costs[2][VP8_WHOLE_MODES];

    /* Both start at a multiple of four bytes. */
    i16 levels[VP8_BLOCKS][16];
    struct vp8_macroblock result;
};

/* Where one row of a block's samples starts in the planes. */
K_FN i32 vp8_samples_offset(struct vp8_grid grid, i32 column, i32 row, i32 block, i32 y)
{
    struct vp8_spot spot = vp8_block_spot(block);
    i32 side = vp8_side(spot.plane);
    return vp8_row_offset(grid, spot.plane, row * side + spot.y + y) + column * side + spot.x;
}

/* Variance below this hides no more error than none at all. */
#define VP8_LEAST_VARIANCE 8

/* A luma block's activity: the logarithm of its variance, in 256ths of an octave. */
K_FN void vp8_measure_activity(SHARED struct vp8_search *search, i32 block)
{
    float sum = 0, squares = 0;
    UNROLL
    for (i32 pixel = 0; pixel < 16; pixel++) {
        sum += search->source[pixel][block];
        squares += search->source[pixel][block] * search->source[pixel][block];
    }
    float variance = (16 * squares - sum * sum) * (1.0f / 256);
    search->activities[block] =
        (i32)(float_bits(variance + VP8_LEAST_VARIANCE) - float_bits(1.0f)) >> 15;
}

/* Errors show most in the calm parts of a macroblock, which a mean of logarithms favours. */
K_FN void vp8_choose_segment(SHARED struct vp8_search *search, SHARED const struct vp8_plan *plan)
{
    i32 sum = 0, segment = 0;
    for (i32 block = 0; block < VP8_LUMA_BLOCKS; block++)
        sum += search->activities[block];
    for (i32 i = 1; i < VP8_SEGMENTS; i++)
        segment += sum / VP8_LUMA_BLOCKS >= plan->least_activity[i];
    search->result.segment = (u8)segment;
}

K_FN void vp8_gather_borders(SHARED struct vp8_search *search, i32 block)
{
    struct vp8_spot spot = vp8_block_spot(block);
    SHARED const u8 *corner = search->canvas.bytes + vp8_canvas_at(spot.plane, -1, -1);
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        search->above[i][block] = corner[1 + spot.x + i];
        search->left[i][block] = corner[(1 + spot.y + i) * VP8_STRIDE];
    }
    search->corner[block] = corner[0];
}

K_FN i32 vp8_whole_trial(i32 mode, i32 block)
{
    return block < VP8_LUMA_BLOCKS ? VP8_LUMA_TRIALS + 16 * mode + block
                                   : VP8_CHROMA_TRIALS + 8 * mode + block - VP8_LUMA_BLOCKS;
}

K_FN i32 vp8_split_trial(i32 mode, i32 slot)
{
    return VP8_SPLIT_TRIALS + 16 * slot + mode;
}

/* One pixel of a block, under each mode for whole macroblocks. */
K_FN void vp8_predict_whole(SHARED struct vp8_search *search, i32 block, i32 pixel)
{
    float source = search->source[pixel][block];
    float above = search->above[pixel % 4][block], left = search->left[pixel / 4][block];
    i32 y_mean = search->means[0], u_mean = search->means[1], v_mean = search->means[2];
    float mean = (float)(block < VP8_LUMA_BLOCKS       ? y_mean
                         : block < VP8_LUMA_BLOCKS + 4 ? u_mean
                                                       : v_mean);
    float slope = above + left - search->corner[block];
    slope = slope > 0 ? slope : 0;
    slope = slope < 255 ? slope : 255;
    search->residuals[pixel][vp8_whole_trial(VP8_DC, block)] = source - mean;
    search->residuals[pixel][vp8_whole_trial(VP8_TM, block)] = source - slope;
    search->residuals[pixel][vp8_whole_trial(VP8_VE, block)] = source - above;
    search->residuals[pixel][vp8_whole_trial(VP8_HE, block)] = source - left;
}

/* The DCs that whole luma's trials left are the residuals of Y2's. */
K_FN void vp8_predict_y2(SHARED struct vp8_search *search, i32 mode, i32 block)
{
    search->residuals[block][VP8_Y2_TRIALS + mode] =
        search->trial_dcs[vp8_whole_trial(mode, block)];
}

K_FN void vp8_find_tap(SHARED struct vp8_search *search, i32 slot, i32 block, i32 tap)
{
    search->taps[slot][tap] = vp8_tap(search->canvas.bytes + vp8_block_at(block), tap);
}

K_FN void vp8_predict_split(SHARED struct vp8_search *search, SHARED const struct vp8_plan *plan,
                            i32 slot, i32 block, i32 mode, i32 pixel)
{
    search->residuals[pixel][vp8_split_trial(mode, slot)] =
        search->source[pixel][block] - (float)search->taps[slot][plan->taps[pixel][mode]];
}

K_FN void vp8_try(SHARED struct vp8_search *search, struct vp8_quantizer quantizer, i32 trial)
{
    float values[16];
    UNROLL
    for (i32 at = 0; at < 16; at++)
        values[at] = search->residuals[at][trial];
    vp8_forward(values, quantizer.cosine, quantizer.sine);
    search->trial_dcs[trial] = values[0];
    search->costs[trial] = vp8_quantize(values, quantizer);
    UNROLL
    for (i32 at = 0; at < 16; at++)
        search->trial_levels[at][trial] = values[at];
}

/* A chosen trial, and the steps that its levels count. */
struct vp8_choice {
    i32 trial, dc_step, ac_step;
};

K_FN struct vp8_choice vp8_choice_of(SHARED const struct vp8_search *search,
                                     SHARED const struct vp8_plan *plan, i32 type, i32 trial)
{
    SHARED const i32 *steps = plan->quantizers[search->result.segment][type].step;
    struct vp8_choice choice = {trial, steps[0], steps[1]};
    return choice;
}

/* Gives the coefficients that a decoder will have, and returns the block's length. */
K_FN i32 vp8_dequantize(SHARED const struct vp8_search *search, struct vp8_choice choice,
                        i32 *values)
{
    i32 length = 0;
    UNROLL
    for (i32 place = 0; place < 16; place++) {
        i32 level = (i32)search->trial_levels[vp8_zigzag(place)][choice.trial];
        values[vp8_zigzag(place)] = level * (place ? choice.ac_step : choice.dc_step);
        length = max_int(length, level ? place + 1 : 0);
    }
    return length;
}

/* Finds the block's samples as a decoder will. */
K_FN void vp8_decode(SHARED struct vp8_search *search, struct vp8_choice choice, i32 block,
                     bool has_y2)
{
    i32 values[16];
    search->lengths[block] = vp8_dequantize(search, choice, values);
    if (has_y2)
        values[0] = search->y2_dcs[block];
    vp8_inverse(values, false);
    UNROLL
    for (i32 y = 0; y < 4; y++) {
        u32 word = 0;
        UNROLL
        for (i32 pixel = 4 * y; pixel < 4 * y + 4; pixel++) {
            i32 predicted =
                (i32)(search->source[pixel][block] - search->residuals[pixel][choice.trial]);
            word |= (u32)clamp_int(predicted + values[pixel], 0, 255) << 8 * (pixel % 4);
        }
        search->decoded[y][block] = word;
    }
}

K_FN void vp8_keep_levels(SHARED struct vp8_search *search, i32 block, i32 trial)
{
    UNROLL
    for (i32 place = 0; place < 16; place++)
        search->levels[block][place] = (i16)search->trial_levels[vp8_zigzag(place)][trial];
}

/* Puts a decoded block into the result, and on the canvas. */
K_FN void vp8_keep(SHARED struct vp8_search *search, i32 block, i32 trial)
{
    vp8_keep_levels(search, block, trial);
    search->result.lengths[block] = (u8)search->lengths[block];
    UNROLL
    for (i32 y = 0; y < 4; y++)
        search->canvas.words[(vp8_block_at(block) + y * VP8_STRIDE) / 4] =
            search->decoded[y][block];
}

/* Keeps the best mode for a block of a split macroblock, which later blocks are predicted from. */
K_FN void vp8_choose_split(SHARED struct vp8_search *search, SHARED const struct vp8_plan *plan,
                           i32 slot, i32 block)
{
    SHARED u8 *own = search->canvas.bytes + vp8_mode_at(block);
    SHARED const u8 *rates = plan->split_rates[own[-VP8_STRIDE]][own[-1]];
    i32 best = 0, least = 0x7fffffff;
    UNROLL
    for (i32 mode = 0; mode < VP8_MODES; mode++) {
        i32 cost = search->costs[vp8_split_trial(mode, slot)] + rates[mode] * plan->mode_weight;
        best = cost < least ? mode : best;
        least = min_int(cost, least);
    }
    *own = (u8)best;
    search->split_costs[block] = least;
    struct vp8_choice choice =
        vp8_choice_of(search, plan, VP8_TYPE_SPLIT, vp8_split_trial(best, slot));
    vp8_decode(search, choice, block, false);
    vp8_keep(search, block, choice.trial);
}

K_FN void vp8_sum_whole_costs(SHARED struct vp8_search *search, SHARED const struct vp8_plan *plan,
                              i32 mode)
{
    i32 luma = search->costs[VP8_Y2_TRIALS + mode], chroma = 0;
    for (i32 block = 0; block < VP8_LUMA_BLOCKS; block++)
        luma += search->costs[vp8_whole_trial(mode, block)];
    for (i32 block = VP8_LUMA_BLOCKS; block < VP8_Y2; block++)
        chroma += search->costs[vp8_whole_trial(mode, block)];
    search->whole_costs[0][mode] = luma + plan->luma_rates[mode] * plan->mode_weight;
    search->whole_costs[1][mode] = chroma + plan->chroma_rates[mode] * plan->mode_weight;
}

K_FN i32 vp8_best_whole_mode(SHARED const struct vp8_search *search, bool is_chroma)
{
    SHARED const i32 *costs = search->whole_costs[is_chroma];
    i32 best = 0;
    UNROLL
    for (i32 mode = 1; mode < VP8_WHOLE_MODES; mode++)
        best = costs[mode] < costs[best] ? mode : best;
    return best;
}

/* Below this cost of a whole macroblock a split hardly ever pays, so the CPU need not try it. */
#define VP8_LEAST_COST_TO_SPLIT (70 * VP8_BIT)

/* A split is chosen if its blocks together cost less than this. */
K_FN i32 vp8_split_budget(SHARED const struct vp8_search *search,
                          SHARED const struct vp8_plan *plan)
{
    i32 whole = search->whole_costs[0][vp8_best_whole_mode(search, false)];
    return whole < VP8_LEAST_COST_TO_SPLIT ? 0 : whole - plan->split_rate * plan->mode_weight;
}

/* Settles the modes, and Y2 with them. */
K_FN void vp8_choose_whole(SHARED struct vp8_search *search, SHARED const struct vp8_plan *plan,
                           bool is_split)
{
    i32 mode = vp8_best_whole_mode(search, false), values[16];
    search->result.is_split = is_split;
    search->result.chroma_mode = (u8)vp8_best_whole_mode(search, true);
    search->result.lengths[VP8_Y2] = 0;
    UNROLL
    for (i32 block = 0; block < VP8_LUMA_BLOCKS; block++) {
        SHARED u8 *own = search->canvas.bytes + vp8_mode_at(block);
        search->result.modes[block] = *own = is_split ? *own : (u8)mode;
    }
    if (is_split)
        return;
    struct vp8_choice choice = vp8_choice_of(search, plan, VP8_TYPE_Y2, VP8_Y2_TRIALS + mode);
    search->result.lengths[VP8_Y2] = (u8)vp8_dequantize(search, choice, values);
    vp8_keep_levels(search, VP8_Y2, choice.trial);
    vp8_inverse(values, true);
    UNROLL
    for (i32 block = 0; block < VP8_LUMA_BLOCKS; block++)
        search->y2_dcs[block] = values[block];
}

/* What is left is to decode and keep chroma's blocks, and luma's unless it is split. */
K_FN struct vp8_choice vp8_whole_choice(SHARED const struct vp8_search *search,
                                        SHARED const struct vp8_plan *plan, i32 block)
{
    bool is_luma = block < VP8_LUMA_BLOCKS;
    i32 mode = is_luma ? search->result.modes[0] : search->result.chroma_mode;
    return vp8_choice_of(search, plan, is_luma ? VP8_TYPE_AC : VP8_TYPE_CHROMA,
                         vp8_whole_trial(mode, block));
}
