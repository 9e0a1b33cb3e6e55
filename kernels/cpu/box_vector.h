/* Loops of box.c for u8 without alpha. Each does whole vectors, and returns how far it got. */
#pragma once

#include "kernels/cpu/vector.h"

#if VECTOR_BYTES

K_FN int slide_bytes(void *sums, const u8 *first, const u8 *second, int sign, int samples)
{
    int whole = samples & -VECTOR_BYTES;
    for (ptrdiff_t start = 0; start < whole; start += VECTOR_BYTES) {
        UNROLL
        for (ptrdiff_t i = 0; i < VECTOR_BYTES; i += 2 * VECTOR_WORDS) {
            vector a = vector_load_bytes(first + start + i),
                   b = vector_load_bytes(second + start + i);
            vector changes[2], *at = (vector *)((u32 *)sums + start + i);
            vector_widen(changes, sign > 0 ? V(add_epi16)(a, b) : V(sub_epi16)(a, b));
            for (int j = 0; j < 2; j++)
                vector_store(at + j, V(add_epi32)(vector_load(at + j), changes[j]));
        }
    }
    return whole;
}

/*
 * Adding 2^23 rounds to a whole number. The inverse is too large, which sends halves up, but by
 * under 2^-22 of itself, so no mean moves by 1 / (2 count).
 */
#define FLOAT_MAX_COUNT 8192

K_FN vector means_by_floats(const u32 *sums, u32 count)
{
    float_vector inverse = V(set1_ps)(bits_float(float_bits(1.0f / (float)count) + 1));
    float_vector big = V(set1_ps)(0x1p23f);
    vector means[4];
    for (ptrdiff_t i = 0; i < 4; i++) {
        float_vector sum = V(cvtepi32_ps)(vector_load(sums + i * VECTOR_WORDS));
        means[i] = (vector)V(fmadd_ps)(sum, inverse, big) ^ (vector)big;
    }
    return V(packus_epi16)(V(packs_epi32)(means[0], means[1]), V(packs_epi32)(means[2], means[3]));
}

/*
 * Twice the mean, rounded down, then halved, rounded up. The factor is too large by at most 1,
 * which adds at most 255 count / 2^(32 + shift): under 1 / count, as count is below 2^18.
 */
K_FN vector means_by_integers(const u32 *sums, u32 count)
{
    int shift = 30 - __builtin_clz(count - 1);
    vector factor = V(set1_epi32)((i32)(((u64)2 << (32 + shift)) / count + 1));
    vector twice[4], zero = V(set1_epi8)(0);
    for (ptrdiff_t i = 0; i < 4; i++) {
        vector even = V(mul_epu32)(vector_load(sums + i * VECTOR_WORDS), factor);
        vector odd = V(mul_epu32)(vector_load(sums + i * VECTOR_WORDS + 1), factor);
        float_vector upper = V(shuffle_ps)((float_vector)even, (float_vector)odd, 0xdd);
        twice[i] = (vector)((int_vector)upper >> shift);
    }
    vector means = V(packus_epi16)(V(avg_epu16)(V(packs_epi32)(twice[0], twice[1]), zero),
                                   V(avg_epu16)(V(packs_epi32)(twice[2], twice[3]), zero));
    __m128i unshuffle = _mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
    return V(shuffle_epi8)(means, vector_repeat_lane(unshuffle));
}

static int means_of_bytes(u8 *out, const void *window_sums, u32 count, int samples)
{
    const u32 *sums = window_sums;
    int whole = samples & -VECTOR_BYTES;
    if (count <= FLOAT_MAX_COUNT)
        for (ptrdiff_t i = 0; i < whole; i += VECTOR_BYTES)
            vector_store(out + i, vector_order_quarters(means_by_floats(sums + i, count)));
    else
        for (ptrdiff_t i = 0; i < whole; i += VECTOR_BYTES)
            vector_store(out + i, vector_order_quarters(means_by_integers(sums + i, count)));
    return whole;
}
#else
K_FN int slide_bytes(void *sums, const u8 *first, const u8 *second, int sign, int samples)
{
    return 0;
}

K_FN int means_of_bytes(u8 *out, const void *window_sums, u32 count, int samples)
{
    return 0;
}
#endif
