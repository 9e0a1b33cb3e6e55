/* The lines of resample_alpha.c on AVX2 and AVX-512. Each lane of a vector is a pixel. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/maths/resample_alpha.h"

#define LINE_PARTS 8 /* So many sums keep two multipliers busy. */
#define SIDE (LINE_PARTS * VECTOR_LANES)
#define SLIDING_PARTS VECTOR_LANES /* Four times as many sums take half the registers. */

typedef float_vector line_part;

struct line {
    line_part part[LINE_PARTS];
};

K_FN float_vector load_premultiplied(const u8 *rgba)
{
#if VECTOR_BYTES == 64
    __m512 unit = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(lane_load(rgba))) * (1.0f / 255);
    return _mm512_mask_mul_ps(unit, 0x7777, unit, _mm512_permute_ps(unit, 0xff));
#else
    __m256i levels = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)rgba));
    __m256 unit = _mm256_cvtepi32_ps(levels) * (1.0f / 255);
    return _mm256_blend_ps(unit, unit * _mm256_permute_ps(unit, 0xff), 0x77);
#endif
}

K_FN void line_premultiply(struct line *line, const u8 *rgba)
{
    UNROLL
    for (ptrdiff_t v = 0; v < LINE_PARTS; v++)
        line->part[v] = load_premultiplied(rgba + 4 * VECTOR_LANES * v);
}

K_FN line_part part_add(line_part sum, float weight, line_part part)
{
    return V(fmadd_ps)(V(set1_ps)(weight), part, sum);
}

K_FN void line_scatter(struct line *columns, int y, const struct line *row)
{
    UNROLL
    for (ptrdiff_t v = 0; v < LINE_PARTS; v++, columns += VECTOR_LANES) {
#if VECTOR_BYTES == 64
        ((__m128 *)&columns[0])[y] = _mm512_castps512_ps128(row->part[v]);
        ((__m128 *)&columns[1])[y] = _mm512_extractf32x4_ps(row->part[v], 1);
        ((__m128 *)&columns[2])[y] = _mm512_extractf32x4_ps(row->part[v], 2);
        ((__m128 *)&columns[3])[y] = _mm512_extractf32x4_ps(row->part[v], 3);
#else
        _mm256_storeu2_m128((float *)&columns[1] + 4 * y, (float *)&columns[0] + 4 * y,
                            row->part[v]);
#endif
    }
}

K_FN void run_scatter(struct line *columns, int y, const struct line *rows)
{
    ptrdiff_t part = y / VECTOR_LANES;
    UNROLL
    for (ptrdiff_t v = 0; v < LINE_PARTS; v++, columns += VECTOR_LANES) {
#if VECTOR_BYTES == 64
        __m512 left01 = _mm512_shuffle_f32x4(rows[0].part[v], rows[1].part[v], 0x44);
        __m512 right01 = _mm512_shuffle_f32x4(rows[0].part[v], rows[1].part[v], 0xee);
        __m512 left23 = _mm512_shuffle_f32x4(rows[2].part[v], rows[3].part[v], 0x44);
        __m512 right23 = _mm512_shuffle_f32x4(rows[2].part[v], rows[3].part[v], 0xee);
        columns[0].part[part] = _mm512_shuffle_f32x4(left01, left23, 0x88);
        columns[1].part[part] = _mm512_shuffle_f32x4(left01, left23, 0xdd);
        columns[2].part[part] = _mm512_shuffle_f32x4(right01, right23, 0x88);
        columns[3].part[part] = _mm512_shuffle_f32x4(right01, right23, 0xdd);
#else
        for (ptrdiff_t j = 0; j < 2; j++) {
            __m256 upper = rows[2 * j].part[v], lower = rows[2 * j + 1].part[v];
            columns[0].part[part + j] = _mm256_permute2f128_ps(upper, lower, 0x20);
            columns[1].part[part + j] = _mm256_permute2f128_ps(upper, lower, 0x31);
        }
#endif
    }
}

/* As unit_to_level(), but for the clamping, which narrowing does. */
K_FN vector levels_of(float_vector unit)
{
    return V(cvttps_epi32)(unit * 255.0f + 0.5f);
}

/* The columns' pixels come apart into channels, so that one division serves them all. */
K_FN void lines_finish(u8 rows[SIDE][16], const struct line *columns)
{
    vector interleave =
        vector_repeat_lane(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    for (ptrdiff_t v = 0; v < LINE_PARTS; v++) {
        float_vector rg01 = V(unpacklo_ps)(columns[0].part[v], columns[1].part[v]);
        float_vector ba01 = V(unpackhi_ps)(columns[0].part[v], columns[1].part[v]);
        float_vector rg23 = V(unpacklo_ps)(columns[2].part[v], columns[3].part[v]);
        float_vector ba23 = V(unpackhi_ps)(columns[2].part[v], columns[3].part[v]);
        float_vector r = V(shuffle_ps)(rg01, rg23, 0x44), g = V(shuffle_ps)(rg01, rg23, 0xee);
        float_vector b = V(shuffle_ps)(ba01, ba23, 0x44), a = V(shuffle_ps)(ba01, ba23, 0xee);
        vector alpha = levels_of(a);
        float_vector gain = (float_vector)((int_vector)(1.0f / a) & ((int_vector)alpha > 0));
        vector planes = V(packus_epi16)(V(packs_epi32)(levels_of(r * gain), levels_of(g * gain)),
                                        V(packs_epi32)(levels_of(b * gain), alpha));
        vector_store(rows[v * VECTOR_LANES], V(shuffle_epi8)(planes, interleave));
    }
}
