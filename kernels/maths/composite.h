/* The compositor. Its inputs: the backdrop, a picture to lay on it or none, and a mask or none. */
#pragma once

#include "kernels/maths/blend.h"

enum { COMPOSITE_BACKDROP, COMPOSITE_PICTURE, COMPOSITE_MASK };

enum composite_source { SOURCE_COLOR, SOURCE_GRADIENT, SOURCE_PICTURE, SOURCE_PATTERN };

/* Which side of the disc the source covers, if there is one. */
enum composite_round { ROUND_NONE, ROUND_INSIDE, ROUND_OUTSIDE };

/* The pixels of one GPU group, and the rows of a thread that takes four RGBA u8 pixels of each. */
#define COMPOSITE_TILE_WIDTH 128
#define COMPOSITE_TILE_HEIGHT 16
#define COMPOSITE_OVER_ROWS 2

/* A point as the nearest pixel centre and the way from it to that centre: as fine anywhere. */
struct anchor {
    i32 x, y;
    float to_centre_x, to_centre_y;
};

struct gradient {
    struct anchor start;
    float slope_x, slope_y; /* Of t. */
    float dither;           /* The span of its moves. */
    struct pixel end_color;
};

struct disc {
    struct anchor centre;
    float radius;
    i32 whole_radius;
    float rest; /* radius^2 - whole_radius^2 - |to_centre|^2 */
};

struct composite_args {
    i32 mode, source;
    struct rect area; /* Where the source lies. Elsewhere the backdrop is kept, or cleared. */
    i32 clears, masked, round;
    float opacity;
    i32 picture_x, picture_y, mask_x, mask_y; /* A pattern's are at most 0. */
    struct pixel color;
    struct gradient gradient;
    struct disc disc;
};

K_FN float anchor_dx(struct anchor anchor, i32 x)
{
    return (float)(x - anchor.x) + anchor.to_centre_x;
}

K_FN float anchor_dy(struct anchor anchor, i32 y)
{
    return (float)(y - anchor.y) + anchor.to_centre_y;
}

K_FN bool rect_holds(struct rect rect, i32 x, i32 y)
{
    return (u32)(x - rect.x) < (u32)rect.width && (u32)(y - rect.y) < (u32)rect.height;
}

/* From -0.5 to 0.5, evenly spread in any small patch: the R2 sequence, in fixed point. */
K_FN float dither_at(i32 x, i32 y)
{
    return (float)(i32)(((u32)x * 0xc13fa9a9u + (u32)y * 0x91e10da5u) >> 16) * 0x1p-16f - 0.5f;
}

K_FN struct pixel gradient_at(const struct composite_args *args, i32 x, i32 y)
{
    struct gradient line = args->gradient;
    float t = fmaf(anchor_dx(line.start, x), line.slope_x, anchor_dy(line.start, y) * line.slope_y);
    t = clamp_unit(fmaf(dither_at(x, y), line.dither, t));
    float alpha = mix_float(args->color.a, line.end_color.a, t);
    return mix_color(args->color, line.end_color, capped_ratio(t * line.end_color.a, alpha), alpha);
}

K_FN float disc_coverage(struct disc disc, i32 x, i32 y)
{
    float dx = anchor_dx(disc.centre, x), dy = anchor_dy(disc.centre, y);
    float distance = sqrtf(fmaf(dx, dx, dy * dy)), inside = disc.radius - distance;

    /* At the rim of a large disc that cancels. There r^2 - d^2 is small, so it may wrap on the way.
     */
    i32 i = x - disc.centre.x, j = y - disc.centre.y;
    u32 r = (u32)disc.whole_radius, whole = r * r - (u32)i * (u32)i - (u32)j * (u32)j;
    float cross = fmaf((float)i, disc.centre.to_centre_x, (float)j * disc.centre.to_centre_y);
    float finer = ((float)(i32)whole + fmaf(-2.0f, cross, disc.rest)) / (disc.radius + distance);
    bool at_rim = (fabsf(inside) < 1.0f) & (distance > 1.0f);
    return clamp_unit((at_rim ? finer : inside) + 0.5f);
}

K_FN float side_coverage(i32 round, struct disc disc, i32 x, i32 y)
{
    float inside = disc_coverage(disc, x, y);
    return round == ROUND_OUTSIDE ? 1.0f - inside : inside;
}

K_FN float mask_weight(struct pixel mask)
{
    return clamp_unit(luma(mask)) * clamp_unit(mask.a);
}

K_FN struct pixel faded(struct pixel pixel, float opacity)
{
    return make_pixel(pixel.r, pixel.g, pixel.b, clamp_unit(pixel.a) * opacity);
}

/* Whether over_rgba8() does all the work. */
K_FN bool composite_is_over_rgba8(const struct task *task, const struct composite_args *args)
{
    struct shape under = task->dst.at.shape, over = task->src[COMPOSITE_PICTURE].at.shape;
    return args->mode == BLEND_NORMAL && args->source == SOURCE_PICTURE && !args->masked &&
           under.type == SAMPLE_U8 && under.channels == 4 && over.type == SAMPLE_U8 &&
           over.channels == 4;
}

K_FN u32 byte_of_unit(float value, i32 index)
{
    return (u32)(i32)(value * 255.0f + 0.5f) << (8 * index);
}

/* What blend_pixel() gives in normal mode, less the checks that bytes cannot fail. */
K_FN u32 over_rgba8(u32 under, u32 over, float opacity)
{
    float ab = unit_of_byte(under, 3), as = unit_of_byte(over, 3) * opacity;
    float alpha = blend_alpha(BLEND_NORMAL, ab, as), t = as / (alpha > 0.0f ? alpha : 1.0f);
    u32 result = byte_of_unit(alpha, 3);
    UNROLL
    for (i32 c = 0; c < 3; c++)
        result |= byte_of_unit(mix_float(unit_of_byte(under, c), unit_of_byte(over, c), t), c);
    return result;
}
