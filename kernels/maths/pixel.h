/*
 * Pixels as floats on a 0 to 1 scale. Comparisons stand in for fminf and fmaxf throughout, because
 * devices disagree on what those make of NaN and of signed zeros.
 */
#pragma once

#include "kernels/task.h"

/* Above the rounding error of a level as a float, and below one level of u16. */
#define SAME_LEVEL 1e-6f

/* Grey is three equal values; without alpha, a is 1. */
struct pixel {
    float r, g, b, a;
};

K_FN struct pixel make_pixel(float r, float g, float b, float a)
{
    struct pixel pixel = {r, g, b, a};
    return pixel;
}

K_FN float min_float(float a, float b)
{
    return b < a ? b : a;
}

K_FN float max_float(float a, float b)
{
    return b > a ? b : a;
}

/* NaN becomes 0. */
K_FN float clamp_unit(float value)
{
    return min_float(1.0f, max_float(0.0f, value));
}

K_FN float lerp_float(float from, float to, float t)
{
    return fmaf(t, to - from, from);
}

/* Each processor has its own idea of a computed NaN's bits. */
K_FN float canonical(float value)
{
    return value == value ? value : bits_float(0x7fc00000u);
}

K_FN float full_scale(i32 type)
{
    return type == SAMPLE_U8 ? 255.0f : type == SAMPLE_U16 ? 65535.0f : 1.0f;
}

/* Full scale gives exactly 1. */
K_FN float level_to_unit(i32 level, i32 type)
{
    return (float)level * (type == SAMPLE_U8 ? 1.0f / 255 : 1.0f / 65535);
}

/* level_to_unit() of one byte of a word, without a conversion, which GPUs do at an eighth rate. */
K_FN float unit_of_byte(u32 word, i32 index)
{
    float biased = bits_float((word >> (8 * index) & 0xff) | 0x4b000000u);
    return fmaf(biased, 1.0f / 255, -0x1p23f * (1.0f / 255));
}

K_FN i32 unit_to_level(float value, i32 type)
{
    return (i32)(clamp_unit(value) * full_scale(type) + 0.5f);
}

K_FN u32 load_level(GLOBAL const u8 *samples, i32 index, i32 type)
{
    if (type == SAMPLE_U8)
        return samples[index];
    return type == SAMPLE_U16 ? ((GLOBAL const u16 *)samples)[index]
                              : ((GLOBAL const u32 *)samples)[index];
}

K_FN void store_level(GLOBAL u8 *samples, i32 index, i32 type, u32 level)
{
    if (type == SAMPLE_U8)
        samples[index] = (u8)level;
    else if (type == SAMPLE_U16)
        ((GLOBAL u16 *)samples)[index] = (u16)level;
    else
        ((GLOBAL u32 *)samples)[index] = level;
}

K_FN float load_sample(GLOBAL const u8 *samples, i32 index, i32 type)
{
    if (type == SAMPLE_F32)
        return ((GLOBAL const float *)samples)[index];
    return level_to_unit((i32)load_level(samples, index, type), type);
}

K_FN void store_sample(GLOBAL u8 *samples, i32 index, i32 type, float value)
{
    if (type == SAMPLE_F32)
        ((GLOBAL float *)samples)[index] = canonical(value);
    else
        store_level(samples, index, type, (u32)unit_to_level(value, type));
}

K_FN struct pixel load_pixel(GLOBAL const u8 *row, i32 x, i32 type, i32 channels)
{
    struct pixel pixel;
    pixel.r = load_sample(row, x * channels, type);
    pixel.g = has_color(channels) ? load_sample(row, x * channels + 1, type) : pixel.r;
    pixel.b = has_color(channels) ? load_sample(row, x * channels + 2, type) : pixel.r;
    pixel.a = has_alpha(channels) ? load_sample(row, x * channels + channels - 1, type) : 1.0f;
    return pixel;
}

/* A grey image takes r. */
K_FN void store_pixel(GLOBAL u8 *row, i32 x, i32 type, i32 channels, struct pixel pixel)
{
    store_sample(row, x * channels, type, pixel.r);
    if (has_color(channels)) {
        store_sample(row, x * channels + 1, type, pixel.g);
        store_sample(row, x * channels + 2, type, pixel.b);
    }
    if (has_alpha(channels))
        store_sample(row, x * channels + channels - 1, type, pixel.a);
}

K_FN struct pixel view_load(struct view view, i32 x, i32 y)
{
    return load_pixel(view_at(view, x, y), 0, view.at.shape.type, view.at.shape.channels);
}

K_FN void view_store(struct view view, i32 x, i32 y, struct pixel pixel)
{
    store_pixel(view_at(view, x, y), 0, view.at.shape.type, view.at.shape.channels, pixel);
}

/* Written around green, so that a grey's luma is exactly itself. */
K_FN float luma(struct pixel pixel)
{
    return fmaf(0.2126f, pixel.r - pixel.g, fmaf(0.0722f, pixel.b - pixel.g, pixel.g));
}

K_FN struct pixel premultiply(struct pixel pixel)
{
    return make_pixel(pixel.r * pixel.a, pixel.g * pixel.a, pixel.b * pixel.a, pixel.a);
}

/* Where alpha will be stored as 0 in `type`, colour is 0. */
K_FN struct pixel unpremultiply(struct pixel pixel, i32 type)
{
    /* Below 2^-126 the reciprocal would overflow. */
    bool visible = type == SAMPLE_F32 ? fabsf(pixel.a) >= 0x1p-126f
                                      : pixel.a * full_scale(type) + 0.5f >= 1.0f;
    float gain = visible ? 1.0f / pixel.a : 0.0f;
    return make_pixel(pixel.r * gain, pixel.g * gain, pixel.b * gain, pixel.a);
}

/* Reflects an index into 0 .. size - 1 without repeating the edge: -1 is 1. */
K_FN i32 mirror(i32 index, i32 size)
{
    if ((u32)index < (u32)size)
        return index;
    i32 period = max_int(2 * size - 2, 1);
    i32 folded = (index < 0 ? -index : index) % period;
    return folded < size ? folded : period - folded;
}
