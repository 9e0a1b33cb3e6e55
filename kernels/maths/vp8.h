/* What the stages of the VP8 encoder hand to each other. RFC 6386 defines the format. */
#pragma once

#include "kernels/geometry.h"

#define VP8_SEGMENTS 4

/* A macroblock's blocks: 16 of luma, four of U, four of V, and one of the luma blocks' DCs. */
#define VP8_LUMA_BLOCKS 16
#define VP8_Y2 24
#define VP8_BLOCKS 25
#define VP8_LEVELS (16 * VP8_BLOCKS)

/* The first four modes also predict a whole macroblock. */
enum vp8_mode {
    VP8_DC,
    VP8_TM,
    VP8_VE,
    VP8_HE,
    VP8_LD,
    VP8_RD,
    VP8_VR,
    VP8_VL,
    VP8_HD,
    VP8_HU,
    VP8_MODES
};
#define VP8_WHOLE_MODES 4

/* Each has its own probabilities and quantiser. */
enum vp8_block_type { VP8_TYPE_AC, VP8_TYPE_Y2, VP8_TYPE_CHROMA, VP8_TYPE_SPLIT, VP8_BLOCK_TYPES };

/* Rates, and distortion weighed against them, are in these units. */
#define VP8_BIT 16

/* Each pair is for the DC, then the rest. Thresholds are in steps. */
struct vp8_quantizer {
    float cosine, sine;         /* Of the transform's odd half. */
    float scale[2];             /* From a coefficient to steps. */
    float rounding[2];          /* Added before rounding to the nearest level. */
    float weight[2];            /* What an error of one step costs. */
    float cutoff, cutoff_slope; /* A block ends with the last coefficient above this line. */
    i32 step[2];
};

/* What the host fixes for a picture before it sees the pixels. */
struct vp8_plan {
    struct vp8_quantizer quantizers[VP8_SEGMENTS][VP8_BLOCK_TYPES];
    i32 least_activity[VP8_SEGMENTS]; /* Of each segment's macroblocks; it rises. */
    i32 mode_weight;                  /* Multiplies the rates of modes. */
    i32 split_rate, luma_rates[VP8_WHOLE_MODES], chroma_rates[VP8_WHOLE_MODES];
    u8 split_rates[VP8_MODES][VP8_MODES][VP8_MODES]; /* By the modes above and to the left. */
    u8 taps[16][16]; /* For each pixel and mode: which of vp8_tap()'s values predicts it. */
};

/* A picture in macroblocks. Its Y, U and V planes fill them, and follow each other with no gaps. */
struct vp8_grid {
    i32 columns, rows;
};

/* Its levels lie apart: 16 for each block, in the order of coding. */
struct vp8_macroblock {
    u8 modes[VP8_LUMA_BLOCKS]; /* All alike unless it is split. */
    u8 lengths[VP8_BLOCKS];    /* Up to each block's last level that is not zero. */
    u8 is_split;               /* Luma is predicted block by block, and there is no Y2. */
    u8 chroma_mode, segment;
};

K_FN i32 vp8_macroblock_count(struct vp8_grid grid)
{
    return grid.columns * grid.rows;
}

/* Of a macroblock, in plane 0, 1 or 2. */
K_FN i32 vp8_side(i32 plane)
{
    return plane ? 8 : 16;
}

/* Where a row of a plane starts. Plane 3 starts at the end of them all. */
K_FN i32 vp8_row_offset(struct vp8_grid grid, i32 plane, i32 y)
{
    i32 before = plane ? 192 + 64 * plane : 0;
    return before * vp8_macroblock_count(grid) + y * vp8_side(plane) * grid.columns;
}

K_FN bool vp8_is_empty(GLOBAL const struct vp8_macroblock *macroblock)
{
    i32 any = 0;
    for (i32 block = 0; block < VP8_BLOCKS; block++)
        any |= macroblock->lengths[block];
    return !any;
}
