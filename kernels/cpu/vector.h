/*
 * The vector operations that compilers do not find by themselves, at the tier's width.
 * VECTOR_BYTES is 0 on the base tier. As in the hardware, interleaving, narrowing and shuffling
 * work within each 16-byte lane.
 */
#pragma once

#include "kernels/compat.h"

#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 0
#endif

#if VECTOR_BYTES
#include <immintrin.h>

#define VECTOR_LANES (VECTOR_BYTES / 16)
#define VECTOR_WORDS (VECTOR_BYTES / 4)

/* Sums carried round a loop want this type: as `vector`, GCC copies each of them at every turn. */
typedef i32 int_vector __attribute__((vector_size(VECTOR_BYTES)));

K_FN __m128i lane_load(const void *from)
{
    return _mm_loadu_si128(from);
}

#if VECTOR_BYTES == 64
typedef __m512i vector;
typedef __m512 float_vector;
#define V(operation) _mm512_##operation
#define vector_load _mm512_loadu_si512
#define vector_store _mm512_storeu_si512
#define vector_repeat_lane _mm512_broadcast_i32x4

/* Half a vector of bytes as i16, in whichever order suits vector_widen(). */
K_FN vector vector_load_bytes(const u8 *from)
{
    return _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
}

/* Such i16 as i32, in the order of their bytes. */
K_FN void vector_widen(vector wide[2], vector narrow)
{
    wide[0] = _mm512_cvtepi16_epi32(_mm512_castsi512_si256(narrow));
    wide[1] = _mm512_cvtepi16_epi32(_mm512_extracti64x4_epi64(narrow, 1));
}

/* Each lane from its own place, `stride` bytes after the last. */
K_FN vector vector_load_lanes(const void *from, ptrdiff_t stride)
{
    const u8 *bytes = from;
    vector lanes = _mm512_castsi128_si512(lane_load(bytes));
    lanes = _mm512_inserti32x4(lanes, lane_load(bytes + stride), 1);
    lanes = _mm512_inserti32x4(lanes, lane_load(bytes + 2 * stride), 2);
    return _mm512_inserti32x4(lanes, lane_load(bytes + 3 * stride), 3);
}

/* Stores low's first lane, high's first, low's second and so on: what undoes an interleave. */
K_FN void vector_store_alternating(void *to, vector low, vector high)
{
    vector first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    vector second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
    vector_store(to, _mm512_permutex2var_epi64(low, first, high));
    vector_store((vector *)to + 1, _mm512_permutex2var_epi64(low, second, high));
}

/* Clamps two vectors of i16 to bytes, in order. */
K_FN vector vector_narrow_in_order(vector first, vector second)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                    _mm512_packus_epi16(first, second));
}

/* Puts in order the bytes that narrowing four vectors twice has left in groups of four. */
K_FN vector vector_order_quarters(vector bytes)
{
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
}
#else
typedef __m256i vector;
typedef __m256 float_vector;
#define V(operation) _mm256_##operation
#define vector_load(from) _mm256_loadu_si256((const vector *)(from))
#define vector_store(to, value) _mm256_storeu_si256((vector *)(to), value)
#define vector_repeat_lane _mm256_broadcastsi128_si256

/* Bytes i and i + 8 share 32 bits, so nothing crosses lanes, which is slow on AMD's first Zen. */
K_FN vector vector_load_bytes(const u8 *from)
{
    vector spread = _mm256_setr_epi16(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    return _mm256_shuffle_epi8(vector_repeat_lane(lane_load(from)),
                               spread | _mm256_set1_epi16(INT16_MIN));
}

K_FN void vector_widen(vector wide[2], vector narrow)
{
    wide[0] = _mm256_madd_epi16(narrow, _mm256_set1_epi32(1));
    wide[1] = _mm256_srai_epi32(narrow, 16);
}

K_FN vector vector_load_lanes(const void *from, ptrdiff_t stride)
{
    return _mm256_set_m128i(lane_load((const u8 *)from + stride), lane_load(from));
}

K_FN void vector_store_alternating(void *to, vector low, vector high)
{
    __m128i *lanes = to;
    _mm256_storeu2_m128i(lanes + 2, lanes, low);
    _mm256_storeu2_m128i(lanes + 3, lanes + 1, high);
}

K_FN vector vector_narrow_in_order(vector first, vector second)
{
    return _mm256_permute4x64_epi64(_mm256_packus_epi16(first, second), 0xd8);
}

K_FN vector vector_order_quarters(vector bytes)
{
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
#endif

/* Two neighbouring i16 in every 32 bits. */
K_FN vector vector_repeat_pair(const i16 *pair)
{
    i32 both;
    memcpy(&both, pair, sizeof both);
    return V(set1_epi32)(both);
}

/* Each pair of i16 times its pair of weights, summed. */
K_FN int_vector vector_products(vector pairs, vector weights)
{
    return (int_vector)V(madd_epi16)(pairs, weights);
}

/* Two vectors of bytes added as i16, in the order that interleaving leaves. */
K_FN void vector_add_bytes(vector sum[2], const u8 *first, const u8 *second)
{
    vector a = vector_load(first), b = vector_load(second), ones = V(set1_epi8)(1);
    sum[0] = V(maddubs_epi16)(V(unpacklo_epi8)(a, b), ones);
    sum[1] = V(maddubs_epi16)(V(unpackhi_epi8)(a, b), ones);
}

/* Groups of three bytes, each widened to 32 bits. It reads four bytes past them. */
K_FN vector vector_load_triples(const u8 *from)
{
    __m128i spread = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    return V(shuffle_epi8)(vector_load_lanes(from, 12), vector_repeat_lane(spread));
}
#endif
