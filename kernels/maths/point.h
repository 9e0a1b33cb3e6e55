/* The point kernel: a short program run on each pixel, so neighbouring steps make one pass. */
#pragma once

#include "kernels/maths/bands.h"
#include "kernels/maths/pixel.h"

/* All leave alpha alone unless they say otherwise. */
enum point_op {
    POINT_LINEAR,        /* c v[0] + v[1] */
    POINT_CLAMP,         /* To 0..1 */
    POINT_POWER,         /* c ^ v[0], for c in 0..1 */
    POINT_MATRIX,        /* v[0..8], row by row */
    POINT_LUMA,          /* Grey */
    POINT_THRESHOLD,     /* White where luma >= v[0], else black */
    POINT_FLATTEN,       /* Over the colour v[0..2]; alpha becomes 1 */
    POINT_RANGE,         /* (sample of `type` - v[0]) v[1], clamped; alpha too if in `channels` */
    POINT_PREMULTIPLY,   /* c a */
    POINT_UNPREMULTIPLY, /* c / a, on the way to `type` */
    POINT_QUANTIZE,      /* What storing as `type` and `channels`, and loading again, would give */
    POINT_CURVES,        /* Data: [3][points], indexed by c, or by its root if v[0] is set */
    POINT_GRID,          /* Data: [points][points][points][3] */
    POINT_OP_COUNT
};

/* A program is stages, each followed by its data. */
struct point_stage {
    i32 op;
    i32 bytes; /* To the next stage. */
    i32 type, channels;
    i32 points;
    float v[9];
};

/* Rows for each GPU thread that takes a shortcut. */
#define POINT_SHORTCUT_ROWS 2

enum point_shortcut {
    POINT_NO_SHORTCUT,
    POINT_LOOKUP, /* u8 to u8, each colour sample alone: 256 bytes after the program hold it all. */
    POINT_INVERT, /* The same, and that table is 255 - v. */
};

struct point_args {
    i32 program_bytes;
    i32 shortcut;
    i32 has_bands; /* The program runs on each sample. */
};

K_FN struct task point_task(struct task task, const struct point_args *args)
{
    return args->has_bands ? task_of_samples(task) : task;
}

/* base ^ exponent to one part in a million, from operations that round alike everywhere. */
K_FN float power_of_unit(float base, float exponent)
{
    /* base = 2^whole m, with m from sqrt(1/2) to sqrt(2), where the series for log m is short. */
    i32 whole = (i32)(float_bits(base) - 0x3f3504f3u) >> 23;
    float m = bits_float(float_bits(base) - ((u32)whole << 23));
    float t = (m - 1.0f) / (m + 1.0f), t2 = t * t;
    float series = fmaf(t2, fmaf(t2, fmaf(t2, 1.0f / 7, 1.0f / 5), 1.0f / 3), 1.0f);
    float bits = max_float(-126.0f, exponent * fmaf(2.88539008f * t, series, (float)whole));

    float nearest = floorf(bits + 0.5f), x = (bits - nearest) * 0.693147181f;
    float high = fmaf(x, fmaf(x, fmaf(x, 1.0f / 720, 1.0f / 120), 1.0f / 24), 1.0f / 6);
    float exp_x = fmaf(x, fmaf(x, fmaf(x, high, 0.5f), 1.0f), 1.0f);
    return base >= 0x1p-126f ? exp_x * bits_float((u32)((i32)nearest + 127) << 23) : 0.0f;
}

K_FN float quantize(float value, i32 type)
{
    float level = (float)(i32)(clamp_unit(value) * full_scale(type) + 0.5f);
    return type == SAMPLE_F32 ? value : level * (type == SAMPLE_U8 ? 1.0f / 255 : 1.0f / 65535);
}

K_FN float stretch_range(GLOBAL const struct point_stage *stage, float value)
{
    /* Whole levels first, so that a narrow range does not magnify the rounding of `value`. */
    float level = floorf(value * full_scale(stage->type) + 0.5f);
    return clamp_unit(((stage->type == SAMPLE_F32 ? value : level) - stage->v[0]) * stage->v[1]);
}

/* Where a value lies along a curve, from 0 to its last point. */
K_FN float curve_position(GLOBAL const struct point_stage *stage, float value)
{
    float unit = clamp_unit(value);
    return (stage->v[0] != 0.0f ? sqrtf(unit) : unit) * (float)(stage->points - 1);
}

K_FN float follow_curve(GLOBAL const struct point_stage *stage, i32 channel, float value)
{
    GLOBAL const float *curves = (GLOBAL const float *)(stage + 1);
    float at = curve_position(stage, value);
    i32 below = min_int((i32)at, stage->points - 2), index = channel * stage->points + below;
    return lerp_float(curves[index], curves[index + 1], at - (float)below);
}

/* Tetrahedral: from the cell's low corner to its high one, along the longest fraction first. */
K_FN struct pixel follow_grid(GLOBAL const struct point_stage *stage, struct pixel p)
{
    i32 points = stage->points;
    float last = (float)(points - 1);
    float r = clamp_unit(p.r) * last, g = clamp_unit(p.g) * last, b = clamp_unit(p.b) * last;
    i32 ri = min_int((i32)r, points - 2), gi = min_int((i32)g, points - 2);
    i32 bi = min_int((i32)b, points - 2);
    r -= (float)ri;
    g -= (float)gi;
    b -= (float)bi;

    i32 to_b = 3, to_g = 3 * points, to_r = to_g * points, across = to_r + to_g + to_b;
    i32 second = r >= g && r >= b ? to_r : g >= b ? to_g : to_b;
    i32 third = across - (b <= g && b <= r ? to_b : g <= r ? to_g : to_r);
    float most = max_float(r, max_float(g, b)), least = min_float(r, min_float(g, b));
    float middle = max_float(min_float(r, g), min_float(max_float(r, g), b));

    GLOBAL const float *cell = (GLOBAL const float *)(stage + 1) + (ri * to_r + gi * to_g + bi * 3);
    float out[3];
    UNROLL
    for (i32 c = 0; c < 3; c++)
        out[c] = (1.0f - most) * cell[c] + (most - middle) * cell[second + c] +
                 (middle - least) * cell[third + c] + least * cell[across + c];
    return make_pixel(out[0], out[1], out[2], p.a);
}

K_FN struct pixel point_quantize(GLOBAL const struct point_stage *stage, struct pixel p)
{
    float r = quantize(p.r, stage->type), g = quantize(p.g, stage->type);
    float b = quantize(p.b, stage->type), a = quantize(p.a, stage->type);
    bool color = has_color(stage->channels);
    return make_pixel(r, color ? g : r, color ? b : r, has_alpha(stage->channels) ? a : 1.0f);
}

K_FN float dot_color(GLOBAL const float *row, struct pixel p)
{
    return fmaf(row[2], p.b, fmaf(row[1], p.g, row[0] * p.r));
}

K_FN float over_color(float value, float alpha, float under)
{
    return fmaf(value, alpha, under * (1.0f - alpha));
}

K_FN struct pixel grey_pixel(float grey, float alpha)
{
    return make_pixel(grey, grey, grey, alpha);
}

/* `op` is stage->op, passed apart so that a loop can make it a constant. */
K_FN struct pixel point_apply(i32 op, GLOBAL const struct point_stage *stage, struct pixel p)
{
    GLOBAL const float *v = stage->v;
    switch (op) {
    case POINT_LINEAR:
        return make_pixel(fmaf(p.r, v[0], v[1]), fmaf(p.g, v[0], v[1]), fmaf(p.b, v[0], v[1]), p.a);
    case POINT_CLAMP:
        return make_pixel(clamp_unit(p.r), clamp_unit(p.g), clamp_unit(p.b), p.a);
    case POINT_POWER:
        return make_pixel(power_of_unit(p.r, v[0]), power_of_unit(p.g, v[0]),
                          power_of_unit(p.b, v[0]), p.a);
    case POINT_MATRIX:
        return make_pixel(dot_color(v, p), dot_color(v + 3, p), dot_color(v + 6, p), p.a);
    case POINT_LUMA:
        return grey_pixel(luma(p), p.a);
    case POINT_THRESHOLD:
        return grey_pixel(luma(p) >= v[0] ? 1.0f : 0.0f, p.a);
    case POINT_FLATTEN:
        return make_pixel(over_color(p.r, p.a, v[0]), over_color(p.g, p.a, v[1]),
                          over_color(p.b, p.a, v[2]), 1.0f);
    case POINT_RANGE:
        return make_pixel(stretch_range(stage, p.r), stretch_range(stage, p.g),
                          stretch_range(stage, p.b),
                          has_alpha(stage->channels) ? stretch_range(stage, p.a) : p.a);
    case POINT_PREMULTIPLY:
        return premultiply(p);
    case POINT_UNPREMULTIPLY:
        return unpremultiply(p, stage->type);
    case POINT_QUANTIZE:
        return point_quantize(stage, p);
    case POINT_CURVES:
        return make_pixel(follow_curve(stage, 0, p.r), follow_curve(stage, 1, p.g),
                          follow_curve(stage, 2, p.b), p.a);
    default:
        return follow_grid(stage, p);
    }
}

K_FN GLOBAL const struct point_stage *point_stage_at(GLOBAL const u8 *program, i32 offset)
{
    return (GLOBAL const struct point_stage *)(program + offset);
}

K_FN struct pixel point_run(GLOBAL const u8 *program, i32 bytes, struct pixel pixel)
{
    for (i32 at = 0; at < bytes; at += point_stage_at(program, at)->bytes)
        pixel = point_apply(point_stage_at(program, at)->op, point_stage_at(program, at), pixel);
    return pixel;
}

/* The bits of colour in four u8 samples that start at a pixel. */
K_FN u32 color_bits(i32 channels)
{
    return channels == 4 ? 0x00ffffffu : channels == 2 ? 0x00ff00ffu : 0xffffffffu;
}
