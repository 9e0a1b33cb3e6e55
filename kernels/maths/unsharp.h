/* The unsharp kernel pushes the colour of input 0 away from input 1, its blurred copy. */
#pragma once

#include "kernels/maths/pixel.h"

struct unsharp_args {
    float amount;
    i32 keeps_alpha; /* The last channel is only copied. */
};

K_FN void unsharp_sample(GLOBAL u8 *out, GLOBAL const u8 *sharp, GLOBAL const u8 *blurred,
                         i32 index, i32 type, float amount)
{
    float value = load_sample(sharp, index, type);
    store_sample(out, index, type, fmaf(amount, value - load_sample(blurred, index, type), value));
}
