/* From a quality to a VP8 frame's quantisers and loop filter, and the plan of its search. */
#pragma once

#include "kernels/maths/vp8.h"

/*
 * The format gives the modes of a picture 512 KiB. One that needs more is searched again with more
 * thrift, which weighs their rate higher. With the most thrift, those of any picture fit.
 */
#define VP8_MOST_MODE_BYTES (((size_t)1 << 19) - 1)
#define VP8_MOST_THRIFT 4

/* The frame header's five offsets to the index of a segment's step, in its order. */
enum vp8_offset { VP8_LUMA_DC, VP8_Y2_DC, VP8_Y2_AC, VP8_CHROMA_DC, VP8_CHROMA_AC, VP8_OFFSETS };

struct vp8_settings {
    struct shape shape;
    struct vp8_grid grid;
    int step_indices[VP8_SEGMENTS], offsets[VP8_OFFSETS];
    int filter_levels[VP8_SEGMENTS]; /* The first is the highest. */
    bool may_skip;                   /* See vp8_is_skipped(). */
    struct vp8_plan plan;
};

struct vp8_grid vp8_grid_of(struct shape shape);

/* The least thrift that is worth a try for so many macroblocks. */
int vp8_least_thrift(struct vp8_grid grid);

void vp8_settings_init(struct vp8_settings *settings, struct shape shape, int quality, int thrift);

/* The two steps that a decoder derives from a segment's `own` index: section 14.1. */
void vp8_find_steps(int own, const int *offsets, int type, i32 *steps);

/* As in struct vp8_plan. */
void vp8_fill_taps(u8 all[16][16]);
