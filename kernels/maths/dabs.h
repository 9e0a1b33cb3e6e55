/*
 * Painting. A picture's pixel is made wet, takes each dab in turn, and dries. A wet pixel is
 * premultiplied f32; when isolating it is the stroke's own layer instead, with straight alpha.
 * A dab of weight 0 leaves its value alone, so no result depends on which dabs a loop skips.
 */
#pragma once

#include "kernels/maths/composite.h"

enum { DABS_PIXELS, DABS_TIP, DABS_TEXTURE };
enum { DRY_PICTURE, DRY_BEFORE, DRY_WET };

/* The least side of a bin, and the side of a GPU group's tile. Both lie on the image's grid. */
#define DABS_BIN_SHIFT 6
#define DABS_TILE_SIDE 32

enum dab_tip { TIP_ROUND, TIP_MICRO, TIP_PICTURE, TIP_COUNT };

/* LAY_NORMAL is the case of LAY_ANY in which all of the ink is `normal`. */
enum dab_lay { LAY_NORMAL, LAY_ANY, LAY_ISOLATED, LAY_COUNT };

struct ink {
    struct pixel color;             /* Its alpha is what normal painting tends to: 0 erases. */
    float normal, locked, colorize; /* The shares of the weight. */
};

/* Coverage by squared distance: 1 - inner_slope Q up to the knee, then outer_slope (edge - Q). */
struct falloff {
    float knee, edge, inner_slope, outer_slope;
    float core; /* Within it a micro dab averages its two samples. */
};

/* One reduction in the tip's atlas, and the dab's half sides in pixels. */
struct stamp {
    i32 top, width, height;
    float half_width, half_height;
};

struct dab {
    struct rect box; /* It covers nothing outside. */
    struct anchor at;
    i32 tip, lay;
    float cosine, sine, aspect;
    float opacity, ceiling; /* An isolated layer's alpha rises no further than the ceiling. */
    struct ink ink;
    union {
        struct falloff falloff;
        struct stamp stamp;
    } form;
};

/* How wet pixels relate to the picture. */
struct medium {
    i32 isolated;
    struct ink layer; /* How an isolated layer is laid on; its colour is the layer's own. */
};

/* The table: the dabs; for each bin, and one more, where its entries start; the entries. */
struct dabs_args {
    struct medium medium;
    i32 stays_wet;    /* The input and the output are wet pixels. */
    struct rect area; /* Holds every box. */
    struct rect bins; /* Those under the area, as columns and rows. */
    i32 bin_shift, count;
    float grain;   /* The texture's strength; 0 without one. */
    float density; /* Work for each pixel of the area, in round dabs. */
};

/*
 * Inside the area, wet pixels dry onto what was there before. Where there are none their alpha is
 * NaN, which holds for whole squares of the least bin's side.
 */
struct dry_args {
    struct medium medium;
    struct rect area;
    i32 undoes; /* It shows only what was there before. */
};

/* Indices of dabs, in order. */
struct bin {
    GLOBAL const u32 *next, *end;
};

K_FN struct bin bin_at(GLOBAL const u8 *table, const struct dabs_args *args, i32 x, i32 y)
{
    GLOBAL const u32 *starts = (GLOBAL const u32 *)((GLOBAL const struct dab *)table + args->count);
    i32 index = ((y >> args->bin_shift) - args->bins.y) * args->bins.width +
                ((x >> args->bin_shift) - args->bins.x);
    struct bin bin = {starts + starts[index], starts + starts[index + 1]};
    return bin;
}

K_FN i32 bin_size(struct bin bin)
{
    return (i32)(bin.end - bin.next);
}

K_FN float dab_along(GLOBAL const struct dab *dab, float dx, float dy)
{
    return fmaf(dx, dab->cosine, dy * dab->sine);
}

/* Stretched by the aspect. */
K_FN float dab_across(GLOBAL const struct dab *dab, float dx, float dy)
{
    return fmaf(dx, -dab->sine * dab->aspect, dy * (dab->cosine * dab->aspect));
}

K_FN float dab_square(GLOBAL const struct dab *dab, float dx, float dy)
{
    float along = dab_along(dab, dx, dy), across = dab_across(dab, dx, dy);
    return fmaf(along, along, across * across);
}

K_FN float near_to(float value, float centre)
{
    return min_float(max_float(value, centre - 0.5f), centre + 0.5f);
}

/* A stand-in for dab_square() from the pixel's nearest point to the axis, and one beyond that. */
K_FN float micro_square(GLOBAL const struct dab *dab, float dx, float dy)
{
    float ex = -dx, ey = -dy, edge = dab->form.falloff.edge, cosine = dab->cosine, sine = dab->sine;
    /* A pixel's top and left edges count only for a dab that would else vanish on them. */
    float least = edge <= 0.25f ? -0x1.000002p-1f : -0.5f;
    bool within = (ex > least) & (ex < 0.5f) & (ey > least) & (ey < 0.5f);
    float along = dab_along(dab, ex, ey);
    float nx = within ? 0.0f : near_to(along * cosine, ex);
    float ny = within ? 0.0f : near_to(along * sine, ey);

    /* The radius of a disc with a pixel's area. */
    float step = ex * sine - ey * cosine - 2.0f * sine * cosine < 0.0f ? -0.56418958f : 0.56418958f;
    float nearest = dab_square(dab, nx, ny);
    float farthest = dab_square(dab, fmaf(step, sine, nx), fmaf(-step, cosine, ny));
    float square = farthest < dab->form.falloff.core
                       ? 0.5f * (nearest + farthest)
                       : edge * (farthest / (edge + farthest - nearest));
    return nearest > edge ? nearest : square;
}

/* Negative beyond the edge. */
K_FN float round_coverage(i32 tip, GLOBAL const struct dab *dab, float dx, float dy)
{
    GLOBAL const struct falloff *falloff = &dab->form.falloff;
    float square = tip == TIP_MICRO ? micro_square(dab, dx, dy) : dab_square(dab, dx, dy);
    return square <= falloff->knee ? fmaf(-square, falloff->inner_slope, 1.0f)
                                   : (falloff->edge - square) * falloff->outer_slope;
}

/* How much of a pixel's width lies within `half_side` of the middle. */
K_FN float stamp_overlap(float offset, float half_side)
{
    return clamp_unit(min_float(half_side + 0.5f - fabsf(offset), 2.0f * half_side));
}

K_FN float stamp_texel(float offset, float half_side, i32 texels)
{
    float middle = 0.5f * (float)texels, at = fmaf(offset, middle / half_side, middle - 0.5f);
    return min_float(max_float(0.0f, at), (float)(texels - 1));
}

K_FN float stamp_at(GLOBAL const struct dab *dab, struct view atlas, float dx, float dy)
{
    GLOBAL const struct stamp *stamp = &dab->form.stamp;
    float along = dab_along(dab, dx, dy), across = dab_along(dab, dy, -dx);
    float u = stamp_texel(along, stamp->half_width, stamp->width);
    float v = stamp_texel(across, stamp->half_height, stamp->height);
    i32 left = (i32)u, right = min_int(left + 1, stamp->width - 1), pitch = atlas.at.stride / 4;
    i32 upper = (i32)v * pitch, lower = min_int((i32)v + 1, stamp->height - 1) * pitch;

    GLOBAL const float *ink = (GLOBAL const float *)view_at(atlas, 0, stamp->top);
    float above = lerp_float(ink[upper + left], ink[upper + right], u - (float)left);
    float below = lerp_float(ink[lower + left], ink[lower + right], u - (float)left);
    return lerp_float(above, below, v - (float)(i32)v) * stamp_overlap(along, stamp->half_width) *
           stamp_overlap(across, stamp->half_height);
}

/* `tip` is dab->tip, passed apart so that a loop can make it a constant. */
K_FN float dab_coverage(i32 tip, GLOBAL const struct dab *dab, struct view atlas, i32 x, i32 y,
                        float grain)
{
    float dx = anchor_dx(dab->at, x), dy = anchor_dy(dab->at, y);
    float coverage =
        tip == TIP_PICTURE ? stamp_at(dab, atlas, dx, dy) : round_coverage(tip, dab, dx, dy);
    return max_float(0.0f, coverage - grain);
}

K_FN float grain_of(float texture_luma, float strength)
{
    return clamp_unit(texture_luma) * strength;
}

/* In this form a pixel that has the colour keeps it exactly, however many dabs it takes. */
K_FN struct pixel tend_to(struct pixel wet, struct pixel color, float alpha, float weight)
{
    return make_pixel(lerp_float(wet.r, color.r * alpha, weight),
                      lerp_float(wet.g, color.g * alpha, weight),
                      lerp_float(wet.b, color.b * alpha, weight), lerp_float(wet.a, alpha, weight));
}

K_FN struct pixel lay_ink(struct pixel wet, struct ink ink, float weight)
{
    wet = tend_to(wet, ink.color, ink.color.a, weight * ink.normal);
    wet = tend_to(wet, ink.color, wet.a, weight * ink.locked);
    struct pixel tint = shift_lightness(ink.color, luma(ink.color), capped_ratio(luma(wet), wet.a));
    return tend_to(wet, tint, wet.a, weight * ink.colorize);
}

K_FN struct pixel lay_isolated(struct pixel layer, struct pixel color, float weight, float ceiling)
{
    float grown = lerp_float(layer.a, 1.0f, weight);
    struct pixel mixed = tend_to(layer, color, 1.0f, weight / (grown > 0.0f ? grown : 1.0f));
    return make_pixel(mixed.r, mixed.g, mixed.b, max_float(layer.a, min_float(grown, ceiling)));
}

/* Likewise `lay` is dab->lay. */
K_FN struct pixel dab_lay(i32 lay, GLOBAL const struct dab *dab, struct pixel wet, float coverage)
{
    float weight = coverage * dab->opacity;
    if (lay == LAY_ISOLATED)
        return lay_isolated(wet, dab->ink.color, weight, dab->ceiling);
    return lay == LAY_ANY ? lay_ink(wet, dab->ink, weight)
                          : tend_to(wet, dab->ink.color, dab->ink.color.a, weight);
}

/* Finite, so that nothing times it is nothing. */
K_FN float bounded(float value)
{
    return min_float(1e30f, max_float(-1e30f, value));
}

K_FN struct pixel premultiply_finite(struct pixel pixel)
{
    pixel = premultiply(pixel);
    return make_pixel(bounded(pixel.r), bounded(pixel.g), bounded(pixel.b), bounded(pixel.a));
}

K_FN struct pixel make_wet(bool isolated, struct pixel pixel)
{
    return isolated ? make_pixel(0.0f, 0.0f, 0.0f, 0.0f) : premultiply_finite(pixel);
}

/* What the picture looks like now, premultiplied. */
K_FN struct pixel wet_look(struct medium medium, struct pixel before, struct pixel wet)
{
    if (!medium.isolated)
        return wet;
    medium.layer.color = make_pixel(wet.r, wet.g, wet.b, medium.layer.color.a);
    return lay_ink(premultiply_finite(before), medium.layer, wet.a);
}

/* A pixel that the paint has not changed keeps its bits. Adding 0 settles the sign of a zero. */
K_FN struct pixel make_dry(struct medium medium, struct pixel before, struct pixel wet, i32 type)
{
    struct pixel was = premultiply_finite(before), now = wet_look(medium, before, wet);
    bool same = (now.r == was.r) & (now.g == was.g) & (now.b == was.b) & (now.a == was.a);
    now = unpremultiply(now, type);
    return choose_pixel(same, before,
                        make_pixel(now.r + 0.0f, now.g + 0.0f, now.b + 0.0f, now.a + 0.0f));
}
