/* A picture's samples as the items of an array: without gaps, perhaps by planes or as halves. */
#pragma once

#include "kernels/maths/normalize.h"

#define PACK_MOMENTS 4

/* For a GPU, which can do the normalize kernel's work on the way. */
struct pack_args {
    u64 offset; /* Of the first item, in bytes. */
    i32 item_type, by_planes;
    i32 normalizes, padding;
    struct moments moments[PACK_MOMENTS];
};

/* IEEE 754's binary16, to the nearest and ties to even. What is too large becomes infinity. */
K_FN u32 float_to_half(float value)
{
    u32 size = float_bits(value) & 0x7fffffffu;
    /* The last place of 1/2 is that of a denormal half, so the sum does the rounding. */
    u32 denormal = float_bits(bits_float(size) + 0.5f) - float_bits(0.5f);
    u32 normal = (size - ((127u - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    u32 finite = size < float_bits(0x1p-14f) ? denormal : normal;
    u32 item = size < float_bits(0x1p16f) ? finite : size <= 0x7f800000u ? 0x7c00u : 0x7e00u;
    return (float_bits(value) >> 16 & 0x8000u) | item;
}

/* The item that a sample becomes. `item_type` is the sample's own, or SAMPLE_F16. */
K_FN u32 pack_sample(GLOBAL const u8 *samples, i32 index, i32 type, i32 item_type)
{
    return item_type == SAMPLE_F16 ? float_to_half(load_sample(samples, index, type))
                                   : load_level(samples, index, type);
}

K_FN void store_item(GLOBAL u8 *items, i32 index, i32 item_type, u32 item)
{
    store_level(items, index, item_type == SAMPLE_F16 ? SAMPLE_U16 : item_type, item);
}
