/* The first and last stages of the harris kernel, which work a line at a time. */
#pragma once

#include "kernels/cpu/lines.h"
#include "kernels/maths/harris.h"

/* The loops between them cover multiples of this, so have no tail. */
#define LANES 16
/* The first of a line's columns; before it is room for the farthest tap. */
#define START (HARRIS_CPU_PADDING / 2)

/* Rows of a tile are too short for the processor to see them coming, so these fetch one `ahead`. */
K_FN void load_lumas_of(float *restrict out, const u8 *restrict in, const u8 *ahead, int count,
                        int type, int channels)
{
    prefetch(ahead, count * channels * sample_bytes(type));
    for (int i = 0; i < count; i++)
        out[i] = harris_luma(in, i, type, channels);
}

/* It may write a vector too many. */
static void load_rgb8_lumas(float *restrict out, const u8 *restrict in, const u8 *ahead, int count)
{
#if VECTOR_BYTES
    vector red_blue =
        vector_repeat_lane(_mm_setr_epi8(0, -1, 2, -1, 3, -1, 5, -1, 6, -1, 8, -1, 9, -1, 11, -1));
    vector green = vector_repeat_lane(
        _mm_setr_epi8(1, -1, -1, -1, 4, -1, -1, -1, 7, -1, -1, -1, 10, -1, -1, -1));
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < count; i += VECTOR_WORDS) {
        __builtin_prefetch(ahead + 3 * i);
        vector pixels = vector_load_lanes(in + 3 * i, 12);
        int_vector sums =
            vector_products(V(shuffle_epi8)(pixels, red_blue),
                            V(set1_epi32)(HARRIS_BLUE << 16 | HARRIS_RED)) +
            vector_products(V(shuffle_epi8)(pixels, green), V(set1_epi32)(HARRIS_GREEN));
        V(storeu_ps)(out + i, V(cvtepi32_ps)((vector)sums) * harris_luma_of_sum(1));
    }
#else
    load_lumas_of(out, in, ahead, count, SAMPLE_U8, 3);
#endif
}

static void load_lumas(float *out, const u8 *in, const u8 *ahead, int count, struct shape shape)
{
    if (shape.type == SAMPLE_U8 && shape.channels == 3)
        load_rgb8_lumas(out, in, ahead, count);
    else if (shape.type == SAMPLE_U8 && shape.channels == 1)
        load_lumas_of(out, in, ahead, count, SAMPLE_U8, 1);
    else if (shape.type == SAMPLE_U8 && shape.channels == 4)
        load_lumas_of(out, in, ahead, count, SAMPLE_U8, 4);
    else if (shape.type == SAMPLE_F32 && shape.channels == 1)
        load_lumas_of(out, in, ahead, count, SAMPLE_F32, 1);
    else
        load_lumas_of(out, in, ahead, count, shape.type, shape.channels);
}

/* Fills a line with the columns `wanted` of row y. No row from `end` on will be wanted. */
K_FN void load_line(float *line, struct view src, struct range wanted, int y, int end)
{
    struct shape shape = src.at.shape;
    struct range held = range_cut(wanted, shape.width);
    const u8 *in = view_at(src, held.start, mirror(y, shape.height));
    const u8 *ahead = view_at(src, held.start, mirror(min_int(y + 2, end - 1), shape.height));
    load_lumas(line + START + (held.start - wanted.start), in, ahead, held.length, shape);
    mirror_margins(line + START, sizeof *line, wanted, shape.width);
}

/* The signs of Ix Iy in the columns `wanted`, for rows that are upright and mirrored. */
K_FN void fill_signs(float *upright, float *flipped, struct range wanted, int width)
{
    for (int i = 0; i < wanted.length; i++) {
        upright[i] = mirror_direction(wanted.start + i, width);
        flipped[i] = -upright[i];
    }
}

/* `sums` lies in the first of three lines, `pitch` apart. */
K_FN float response_across(const float *sums, ptrdiff_t pitch, float k, int radius)
{
    float xx = sums[-radius], yy = sums[pitch - radius], xy = sums[2 * pitch - radius];
    UNROLL
    for (int t = 1 - radius; t <= radius; t++) {
        xx += sums[t];
        yy += sums[pitch + t];
        xy += sums[2 * pitch + t];
    }
    return harris_response(xx, yy, xy, k);
}

/* Writes responses, and raises each column's greatest. */
K_FN void respond(float *restrict out, float *restrict greatest, const float *sums, ptrdiff_t pitch,
                  int count, float k, int radius)
{
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float response = response_across(sums + i, pitch, k, radius);
        out[i] = canonical(response);
        greatest[i] = harris_greatest(greatest[i], response);
    }
}
