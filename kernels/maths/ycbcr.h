/* From the planes of a video frame to pixels. Each chroma sample serves the pixels that it covers.
 */
#pragma once

#include "kernels/geometry.h"

/* For red, green and blue: the weights of Y, Cb and Cr, and an offset that also rounds. */
struct ycbcr_matrix {
    float rows[3][4];
};

/* `channel` of a pixel of that type, which is u8 or u16. */
K_FN i32 ycbcr_level(const struct ycbcr_matrix *matrix, i32 channel, i32 type, i32 y, i32 cb,
                     i32 cr)
{
    float level = (float)y * matrix->rows[channel][0] + (float)cb * matrix->rows[channel][1] +
                  (float)cr * matrix->rows[channel][2] + matrix->rows[channel][3];
    float white = type == SAMPLE_U8 ? 255.0f : 65535.0f;
    level = level > 0 ? level : 0;
    return (i32)(level < white ? level : white);
}

/*
 * A 4:2:0 frame as video hardware leaves it: rows of luma, then rows of Cb and Cr in pairs. Its
 * samples are of the picture's type, and fill their highest bits.
 */
struct ycbcr_args {
    struct ycbcr_matrix matrix;
    i32 x, y; /* The frame's pixel at the top left of the task's rectangle. */
    i32 stride, luma_rows;
    i32 spare_bits;
};
