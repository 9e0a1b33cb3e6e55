/* The arguments of `blend`, for those who take a chain of them for a stack of layers. */
#pragma once

#include "compute/plan/op.h"

struct blend {
    struct image_ref source, mask;
    int mode, gravity, x, y;
    double opacity, scale;
    bool tile;
};

extern const struct op op_blend;
