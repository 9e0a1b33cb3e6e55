/* The normalize kernel shifts and scales each channel by its own row of the table, into f32. */
#pragma once

#include "kernels/maths/pixel.h"

struct moments {
    float mean, deviation;
};

struct normalize_args {
    i32 channels; /* The rows of the table. */
};

K_FN float normalize_sample(float value, struct moments moments)
{
    return canonical((value - moments.mean) / moments.deviation);
}
