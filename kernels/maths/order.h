/* Keys: unsigned numbers that sort as the samples do. A level is its own key. */
#pragma once

#include "kernels/maths/pixel.h"

/* Of a float's bits. -0 lies just below 0, and a NaN beyond the infinity of its sign. */
K_FN u32 key_of_level(u32 level, i32 type)
{
    return type == SAMPLE_F32 ? level ^ ((u32)((i32)level >> 31) | 0x80000000u) : level;
}

K_FN u32 level_of_key(u32 key, i32 type)
{
    return type == SAMPLE_F32 ? key ^ ((u32)((i32)~key >> 31) | 0x80000000u) : key;
}

/* A number's key is above 0, which so can stand for "none yet". */
K_FN u32 key_of_float(float value)
{
    return key_of_level(float_bits(value), SAMPLE_F32);
}

K_FN float float_of_key(u32 key)
{
    return bits_float(level_of_key(key, SAMPLE_F32));
}

K_FN bool level_is_finite(u32 level, i32 type)
{
    return type != SAMPLE_F32 || (level & 0x7f800000u) != 0x7f800000u;
}

K_FN i32 key_bits(i32 type)
{
    return 8 * sample_bytes(type);
}
