/* From a VP8 frame's levels to its pixels, as libwebp gives them. RFC 6386 defines the format. */
#pragma once

#include "kernels/maths/vp8_canvas.h"
#include "kernels/maths/vp8_transform.h"

/*
 * The magnitudes of a block's coefficients sum to less than this, unless the file is damaged.
 * Beyond it libwebp's sums of 16 bits may wrap or saturate, depending on the processor.
 */
#define VP8_COEFFICIENT_LIMIT (1 << 14)

/* The loop filter's thresholds: section 15. An `edge` of 0 turns it off. */
struct vp8_filter {
    u8 edge, interior, variance, is_simple;
};

/* A frame whose bools the host has read. Its macroblocks follow, and then their levels. */
struct vp8_read_frame {
    u32 overflowed; /* The device sets it. */
    struct vp8_grid grid;
    i32 steps[VP8_SEGMENTS][VP8_BLOCK_TYPES][2]; /* For the DC, then the rest. */
    struct vp8_filter filters[VP8_SEGMENTS][2];  /* For whole macroblocks, then split ones. */
    u8 taps[16][16];                             /* As in struct vp8_plan. */
};

/* Its blocks have only the levels up to their lengths, Y2's first. */
struct vp8_read_macroblock {
    struct vp8_macroblock head;
    u32 first_level;
};

/* All of a macroblock that does not depend on its neighbours. */
struct vp8_residual {
    i16 samples[VP8_Y2][16];
    u8 modes[VP8_LUMA_BLOCKS];
    u8 is_split, chroma_mode, segment, filters_inside;
};

struct vp8_decode_args {
    struct vp8_grid grid;
};

K_FN i32 vp8_distance(i32 a, i32 b)
{
    return a < b ? b - a : a - b;
}

K_FN void vp8_scale_levels(GLOBAL const i16 *levels, i32 length, GLOBAL const i32 *steps,
                           i32 *values)
{
    UNROLL
    for (i32 place = 0; place < 16; place++)
        values[vp8_zigzag(place)] = place < length ? levels[place] * steps[place > 0] : 0;
}

/* Fills one block of the residual, and with block 0 the rest. False if its values overflow. */
K_FN bool vp8_find_residual(GLOBAL const struct vp8_read_frame *frame, i32 index, i32 block,
                            GLOBAL struct vp8_residual *out)
{
    GLOBAL const struct vp8_read_macroblock *all =
        (GLOBAL const struct vp8_read_macroblock *)(frame + 1);
    GLOBAL const struct vp8_macroblock *own = &all[index].head;
    GLOBAL const i16 *levels =
        (GLOBAL const i16 *)(all + vp8_macroblock_count(frame->grid)) + all[index].first_level;
    i32 dcs[16], values[16], before = own->lengths[VP8_Y2], any = own->is_split, largest = 0;
    vp8_scale_levels(levels, before, frame->steps[own->segment][VP8_TYPE_Y2], dcs);
    for (i32 i = 0; i < VP8_Y2; i++) {
        before += i < block ? own->lengths[i] : 0;
        any |= own->lengths[i];
    }
    i32 type = block < VP8_LUMA_BLOCKS ? VP8_TYPE_SPLIT : VP8_TYPE_CHROMA;
    vp8_scale_levels(levels + before, own->lengths[block], frame->steps[own->segment][type],
                     values);
    UNROLL
    for (i32 i = 0; i < 16; i++)
        largest = max_int(largest, vp8_distance(dcs[i], 0));
    vp8_inverse(dcs, true);
    i32 sum = 0;
    UNROLL
    for (i32 i = 0; i < 16; i++) {
        values[0] += i == block ? dcs[i] : 0;
        any |= dcs[i];
    }
    UNROLL
    for (i32 i = 0; i < 16; i++)
        sum += vp8_distance(values[i], 0);
    if (sum < VP8_COEFFICIENT_LIMIT)
        vp8_inverse(values, false);
    UNROLL
    for (i32 i = 0; i < 16; i++)
        out->samples[block][i] = (i16)values[i];
    if (block < VP8_LUMA_BLOCKS)
        out->modes[block] = own->modes[block];
    if (block == 0) {
        out->is_split = own->is_split;
        out->chroma_mode = own->chroma_mode;
        out->segment = own->segment;
        out->filters_inside = any != 0;
    }
    return sum < VP8_COEFFICIENT_LIMIT && largest < 1 << 15;
}

/* Moves two samples, `depth` deep on either side of the edge before `after`, towards each other. */
K_FN void vp8_draw_together(i32 *after, i32 depth, i32 rise, i32 fall)
{
    after[-1 - depth] = clamp_int(after[-1 - depth] + rise, 0, 255);
    after[depth] = clamp_int(after[depth] - fall, 0, 255);
}

/* Filters the edge before `after`, with four samples on each side. */
K_FN void vp8_filter_edge(i32 *after, struct vp8_filter filter, bool is_outer)
{
    i32 near = max_int(vp8_distance(after[-2], after[-1]), vp8_distance(after[1], after[0]));
    i32 roughness = near;
    UNROLL
    for (i32 i = 1; i < 3; i++)
        roughness = max_int(roughness, max_int(vp8_distance(after[-2 - i], after[-1 - i]),
                                               vp8_distance(after[i + 1], after[i])));
    i32 gap = 2 * vp8_distance(after[-1], after[0]) + vp8_distance(after[-2], after[1]) / 2;
    if (gap > filter.edge + 4 * is_outer || (!filter.is_simple && roughness > filter.interior))
        return;
    bool is_sharp = filter.is_simple || near > filter.variance;
    i32 outer_tap = is_sharp || is_outer ? clamp_int(after[-2] - after[1], -128, 127) : 0;
    i32 change = clamp_int(3 * (after[0] - after[-1]) + outer_tap, -128, 127);
    if (is_outer && !is_sharp) {
        UNROLL
        for (i32 depth = 0; depth < 3; depth++) {
            i32 share = (9 * (3 - depth) * change + 63) >> 7;
            vp8_draw_together(after, depth, share, share);
        }
        return;
    }
    i32 fall = min_int(change + 4, 127) >> 3;
    vp8_draw_together(after, 0, min_int(change + 3, 127) >> 3, fall);
    if (!is_sharp)
        vp8_draw_together(after, 1, (fall + 1) >> 1, (fall + 1) >> 1);
}

/* A row or column of a macroblock's plane, after four samples of its neighbour's. */
K_FN void vp8_filter_line(i32 *line, i32 plane, struct vp8_filter filter, bool has_neighbour,
                          bool filters_inside)
{
    if (!filter.edge || (plane && filter.is_simple))
        return;
    if (has_neighbour)
        vp8_filter_edge(line + 4, filter, true);
    UNROLL
    for (i32 at = 4; at < 16; at += 4)
        if (filters_inside && at < vp8_side(plane))
            vp8_filter_edge(line + 4 + at, filter, false);
}

/* BT.601 from the studio range, with libwebp's weights and roundings. Red is the lowest byte. */
K_FN u32 vp8_to_rgb(i32 y, i32 u, i32 v)
{
    i32 luma = y * 19077 >> 8;
    i32 red = luma + (v * 26149 >> 8) - 14234, blue = luma + (u * 33050 >> 8) - 17685;
    i32 green = luma - (u * 6419 >> 8) - (v * 13320 >> 8) + 8708;
    return (u32)(clamp_int(red >> 6, 0, 255) | clamp_int(green >> 6, 0, 255) << 8 |
                 clamp_int(blue >> 6, 0, 255) << 16);
}

/* For each macroblock: a border, and two words for each column of its last four rows. */
#define VP8_LINES 32
#define VP8_DECODE_MAIL (VP8_BORDER + 2 * VP8_LINES)

/* The first word numbers the groups. */
K_FN i32 vp8_decode_mail_words(struct vp8_grid grid)
{
    return 1 + VP8_DECODE_MAIL * vp8_macroblock_count(grid);
}
