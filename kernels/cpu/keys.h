/* Vectors of keys at the tier's width. Where these functions run, `type` is a constant. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/geometry.h"

#define KEY_VECTOR_BYTES (VECTOR_BYTES ? VECTOR_BYTES : 16)
/* The vectors that a loop takes together, so that none waits for the one before. */
#define KEY_BLOCK 4

/* It may be read from any address. Its own lanes are bytes, whatever the keys' size. */
typedef u8 key_vector __attribute__((vector_size(KEY_VECTOR_BYTES), aligned(1), may_alias));
typedef u16 key16_vector __attribute__((vector_size(KEY_VECTOR_BYTES)));
typedef u32 key32_vector __attribute__((vector_size(KEY_VECTOR_BYTES)));

K_FN key_vector keys_all(u32 key, int type)
{
    u32 ones = type == SAMPLE_U8 ? 0x01010101u : type == SAMPLE_U16 ? 0x00010001u : 1u;
    return (key_vector)((key32_vector){0} + key * ones);
}

/* All bits are set where a < b. */
K_FN key_vector keys_below(key_vector a, key_vector b, int type)
{
    return type == SAMPLE_U8    ? (key_vector)(a < b)
           : type == SAMPLE_U16 ? (key_vector)((key16_vector)a < (key16_vector)b)
                                : (key_vector)((key32_vector)a < (key32_vector)b);
}

K_FN key_vector keys_min(key_vector a, key_vector b, int type)
{
#if VECTOR_BYTES
    return (key_vector)(type == SAMPLE_U8    ? V(min_epu8)((vector)a, (vector)b)
                        : type == SAMPLE_U16 ? V(min_epu16)((vector)a, (vector)b)
                                             : V(min_epu32)((vector)a, (vector)b));
#else
    return b ^ ((a ^ b) & keys_below(a, b, type));
#endif
}

K_FN key_vector keys_max(key_vector a, key_vector b, int type)
{
#if VECTOR_BYTES
    return (key_vector)(type == SAMPLE_U8    ? V(max_epu8)((vector)a, (vector)b)
                        : type == SAMPLE_U16 ? V(max_epu16)((vector)a, (vector)b)
                                             : V(max_epu32)((vector)a, (vector)b));
#else
    return a ^ ((a ^ b) & keys_below(a, b, type));
#endif
}

/* The greater, given the lesser. Intel's AVX-512 has one unit for a maximum, and two for logic. */
K_FN key_vector keys_other(key_vector a, key_vector b, key_vector least, int type)
{
#if VECTOR_BYTES == 64
    return (key_vector)_mm512_ternarylogic_epi32((vector)a, (vector)b, (vector)least, 0x96);
#else
    return keys_max(a, b, type);
#endif
}
