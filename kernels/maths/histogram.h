/* The histogram kernel counts the finite samples in each bin. It writes no pixels. */
#pragma once

#include "kernels/maths/order.h"

#define HISTOGRAM_MAX_BINS 65536
/* A GPU group takes this many rows, and counts in its own memory if it has room for all bins. */
#define HISTOGRAM_TILE_ROWS 64
#define HISTOGRAM_GROUP_COUNTS 4096

/* How floats are binned. Integers always divide their full range evenly. */
enum histogram_rule {
    HISTOGRAM_EVEN,      /* (value - low) scale */
    HISTOGRAM_HIGH_HALF, /* Of the key. */
    HISTOGRAM_LOW_HALF,  /* Of the keys whose high half is `prefix`. */
};

struct histogram_args {
    i32 bins;
    i32 pooled;    /* All channels share one histogram. */
    i32 has_alpha; /* Only if pooled: alpha is not counted, nor are pixels where it is 0. */
    i32 rule;
    float low, scale;
    u32 prefix;
};

/* The counts follow the tally's head, channel after channel. */
K_FN GLOBAL u32 *histogram_counts(GLOBAL struct tally *tally)
{
    return (GLOBAL u32 *)(tally + 1);
}

K_FN i32 histogram_length(const struct histogram_args *args, i32 channels)
{
    return args->pooled ? args->bins : args->bins * channels;
}

/* Whether each of a few channels of bytes is counted level by level. */
K_FN bool histogram_is_of_bytes(const struct histogram_args *args, struct shape shape)
{
    return shape.type == SAMPLE_U8 && args->bins == 256 && shape.channels <= 4;
}

/* -1 for none. */
K_FN i32 histogram_bin(const struct histogram_args *args, u32 level, i32 type)
{
    if (type != SAMPLE_F32)
        return (i32)(level * (u32)args->bins >> key_bits(type));
    if (!level_is_finite(level, type))
        return -1;
    if (args->rule == HISTOGRAM_EVEN) {
        /* The difference of two halves cannot overflow. */
        float place = fmaf(0.5f, bits_float(level), -0.5f * args->low) * (2.0f * args->scale);
        return (i32)min_float(max_float(0.0f, place), (float)(args->bins - 1));
    }
    u32 key = key_of_level(level, type);
    if (args->rule == HISTOGRAM_HIGH_HALF)
        return (i32)(key >> 16);
    return key >> 16 == args->prefix ? (i32)(key & 0xffff) : -1;
}

/* Which count channel c of a pixel adds to; -1 for none. */
K_FN i32 histogram_place(const struct histogram_args *args, GLOBAL const u8 *pixel, i32 c,
                         struct shape shape)
{
    i32 last = shape.channels - 1;
    if (args->has_alpha && (c == last || !(load_sample(pixel, last, shape.type) > 0.0f)))
        return -1;
    i32 bin = histogram_bin(args, load_level(pixel, c, shape.type), shape.type);
    return bin < 0 || args->pooled ? bin : c * args->bins + bin;
}
