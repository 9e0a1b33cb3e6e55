/* From the planes of a video frame to pixels, on the CPU. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/maths/ycbcr.h"

struct ycbcr_plane {
    const u8 *samples;
    i32 stride, type;
    i32 x_shift, y_shift; /* 1 along an axis where a sample covers two pixels. */
};

struct ycbcr_frame {
    struct ycbcr_plane planes[3]; /* A grey picture takes only the first. */
    struct ycbcr_matrix matrix;
};

/* Fills the colour of `rect` in the picture, from the frame's pixel (x, y) on. */
typedef void ycbcr_converter(struct view picture, struct rect rect, const struct ycbcr_frame *frame,
                             i32 x, i32 y);

ycbcr_converter ycbcr_convert_base, ycbcr_convert_avx2, ycbcr_convert_avx512;
