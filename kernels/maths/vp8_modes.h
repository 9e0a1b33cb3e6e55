/* The bools that stand for a VP8 macroblock's segment and modes: RFC 6386, sections 11 and 19.3. */
#pragma once

#include "kernels/maths/vp8_tokens.h"

#define VP8_MOST_MODE_BOOLS 7

K_FN void vp8_put_is_split(struct vp8_bools *bools, bool is_split)
{
    vp8_put(bools, 145, !is_split);
}

K_FN void vp8_put_luma_mode(struct vp8_bools *bools, i32 mode)
{
    if (vp8_put(bools, 156, mode == VP8_HE || mode == VP8_TM))
        vp8_put(bools, 128, mode == VP8_TM);
    else
        vp8_put(bools, 163, mode == VP8_VE);
}

K_FN void vp8_put_chroma_mode(struct vp8_bools *bools, i32 mode)
{
    if (vp8_put(bools, 142, mode != VP8_DC) && vp8_put(bools, 114, mode != VP8_VE))
        vp8_put(bools, 183, mode != VP8_HE);
}

K_FN void vp8_put_split_mode(struct vp8_bools *bools, GLOBAL const u8 *nodes, i32 mode)
{
    if (!vp8_put(bools, nodes[0], mode != VP8_DC) || !vp8_put(bools, nodes[1], mode != VP8_TM) ||
        !vp8_put(bools, nodes[2], mode != VP8_VE))
        return;
    if (!vp8_put(bools, nodes[3], mode != VP8_HE && mode != VP8_RD && mode != VP8_VR)) {
        if (vp8_put(bools, nodes[4], mode != VP8_HE))
            vp8_put(bools, nodes[5], mode != VP8_RD);
    } else if (vp8_put(bools, nodes[6], mode != VP8_LD) &&
               vp8_put(bools, nodes[7], mode != VP8_VL)) {
        vp8_put(bools, nodes[8], mode != VP8_HD);
    }
}

/* `own` lies among all the picture's macroblocks. */
K_FN void vp8_put_macroblock(struct vp8_bools *bools, GLOBAL const struct vp8_probabilities *all,
                             struct vp8_grid grid, GLOBAL const struct vp8_macroblock *own,
                             i32 column, i32 row)
{
    if (all->has_segments) {
        bool is_high = vp8_put(bools, all->segment_nodes[0], own->segment >= 2);
        vp8_put(bools, all->segment_nodes[1 + is_high], own->segment & 1);
    }
    if (all->has_skips)
        vp8_put(bools, all->skip_node, vp8_is_empty(own));
    vp8_put_is_split(bools, own->is_split);
    if (!own->is_split)
        vp8_put_luma_mode(bools, own->modes[0]);
    for (i32 i = 0; own->is_split && i < VP8_LUMA_BLOCKS; i++) {
        i32 above = i >= 4 ? own->modes[i - 4] : row ? (own - grid.columns)->modes[i + 12] : VP8_DC;
        i32 left = i % 4 ? own->modes[i - 1] : column ? (own - 1)->modes[i + 3] : VP8_DC;
        vp8_put_split_mode(bools, all->split_nodes[above][left], own->modes[i]);
    }
    vp8_put_chroma_mode(bools, own->chroma_mode);
}

/* The bools that the picture's choice of segments and skips adds to each macroblock. */
K_FN i32 vp8_optional_bools(GLOBAL const struct vp8_probabilities *all)
{
    return 2 * all->has_segments + all->has_skips;
}
