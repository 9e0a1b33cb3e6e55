/* Mixes two pictures of one size by a mask. The first has the output's type and channels. */
#pragma once

#include "kernels/maths/composite.h"

enum { MIX_BEFORE, MIX_AFTER, MIX_MASK };

struct mix_args {
    struct rect area; /* It lies inside the mask. Elsewhere the first picture is kept. */
};

/* Colour is weighted by alpha. Weights of 0 and 1 are exact, and so is a mix of equal pixels. */
K_FN struct pixel mix_pixel(struct pixel before, struct pixel after, float weight)
{
    float alpha = lerp_float(before.a, after.a, weight);
    float share = alpha > 0.0f ? weight * after.a / alpha : weight;
    struct pixel mixed =
        make_pixel(lerp_float(before.r, after.r, share), lerp_float(before.g, after.g, share),
                   lerp_float(before.b, after.b, share), alpha);
    return choose_pixel(weight == 0.0f, before, choose_pixel(weight == 1.0f, after, mixed));
}
