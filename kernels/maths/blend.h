/* W3C Compositing and Blending Level 1, on straight alpha, with one divide for each pixel. */
#pragma once

#include "kernels/maths/pixel.h"

enum blend_mode {
    BLEND_NORMAL,
    BLEND_MULTIPLY,
    BLEND_SCREEN,
    BLEND_COLOR_DODGE,
    BLEND_COLOR_BURN,
    BLEND_OVERLAY,
    BLEND_DARKEN,
    BLEND_LIGHTEN,
    BLEND_HARD_LIGHT,
    BLEND_SOFT_LIGHT,
    BLEND_DIFFERENCE,
    BLEND_EXCLUSION,
    BLEND_HUE,
    BLEND_SATURATION,
    BLEND_COLOR,
    BLEND_LUMINOSITY,
    BLEND_SRC,
    BLEND_DST_IN,
    BLEND_DST_OUT,
    BLEND_SRC_ATOP,
    BLEND_DST_ATOP,
    BLEND_MODE_COUNT
};

/* Unlike lerp_float(), exact at both ends. */
K_FN float mix_float(float from, float to, float t)
{
    return fmaf(t, to, fmaf(-t, from, from));
}

K_FN struct pixel mix_color(struct pixel from, struct pixel to, float t, float alpha)
{
    return make_pixel(mix_float(from.r, to.r, t), mix_float(from.g, to.g, t),
                      mix_float(from.b, to.b, t), alpha);
}

/* Channel by channel, which vectorises where a choice between structs does not. */
K_FN struct pixel choose_pixel(bool first, struct pixel a, struct pixel b)
{
    return make_pixel(first ? a.r : b.r, first ? a.g : b.g, first ? a.b : b.b, first ? a.a : b.a);
}

K_FN struct pixel clamp_pixel(struct pixel p)
{
    return make_pixel(clamp_unit(p.r), clamp_unit(p.g), clamp_unit(p.b), clamp_unit(p.a));
}

K_FN float blend_screen(float b, float s)
{
    return fmaf(s, 1.0f - b, b);
}

K_FN float blend_hard_light(float b, float s)
{
    return s <= 0.5f ? 2.0f * s * b : blend_screen(b, 2.0f * s - 1.0f);
}

K_FN float blend_soft_light(float b, float s)
{
    float lifted = b <= 0.25f ? fmaf(fmaf(16.0f, b, -12.0f), b, 4.0f) * b : sqrtf(b);
    return fmaf(2.0f * s - 1.0f, s <= 0.5f ? b * (1.0f - b) : lifted - b, b);
}

/* min(1, part / whole), and 0 for no part of nothing. */
K_FN float capped_ratio(float part, float whole)
{
    float ratio = part < whole ? part / whole : 1.0f;
    return part > 0.0f ? ratio : 0.0f;
}

K_FN float blend_channel(i32 mode, float b, float s)
{
    switch (mode) {
    case BLEND_MULTIPLY:
        return b * s;
    case BLEND_SCREEN:
        return blend_screen(b, s);
    case BLEND_COLOR_DODGE:
        return capped_ratio(b, 1.0f - s);
    case BLEND_COLOR_BURN:
        return 1.0f - capped_ratio(1.0f - b, s);
    case BLEND_OVERLAY:
        return blend_hard_light(s, b);
    case BLEND_DARKEN:
        return min_float(b, s);
    case BLEND_LIGHTEN:
        return max_float(b, s);
    case BLEND_HARD_LIGHT:
        return blend_hard_light(b, s);
    case BLEND_SOFT_LIGHT:
        return blend_soft_light(clamp_unit(b), clamp_unit(s));
    case BLEND_DIFFERENCE:
        return fabsf(b - s);
    default:
        return fmaf(-2.0f * b, s, b + s);
    }
}

K_FN float least_channel(struct pixel p)
{
    return min_float(p.r, min_float(p.g, p.b));
}

K_FN float greatest_channel(struct pixel p)
{
    return max_float(p.r, max_float(p.g, p.b));
}

/* W3C's Lum, whose weights are not those of luma(). */
K_FN float blend_lum(struct pixel p)
{
    return fmaf(0.30f, p.r - p.g, fmaf(0.11f, p.b - p.g, p.g));
}

/* W3C's SetLum: moves a colour of lightness `from` to `to`, and greys it until it is in range. */
K_FN struct pixel shift_lightness(struct pixel p, float from, float to)
{
    float below = from - least_channel(p), above = greatest_channel(p) - from;
    bool too_dark = below > to;
    float gain = capped_ratio(too_dark ? to : 1.0f - to, too_dark ? below : above);
    return make_pixel(fmaf(p.r - from, gain, to), fmaf(p.g - from, gain, to),
                      fmaf(p.b - from, gain, to), p.a);
}

/* W3C's SetSat, to the saturation of `model`. */
K_FN struct pixel match_saturation(struct pixel p, struct pixel model)
{
    float least = least_channel(p), spread = greatest_channel(p) - least;
    float gain =
        spread >= 0x1p-100f ? (greatest_channel(model) - least_channel(model)) / spread : 0.0f;
    return make_pixel((p.r - least) * gain, (p.g - least) * gain, (p.b - least) * gain, p.a);
}

/* B(Cb, Cs), for the modes from multiply to luminosity. */
K_FN struct pixel blend_colors(i32 mode, struct pixel b, struct pixel s)
{
    if (mode < BLEND_HUE)
        return make_pixel(blend_channel(mode, b.r, s.r), blend_channel(mode, b.g, s.g),
                          blend_channel(mode, b.b, s.b), s.a);
    b = clamp_pixel(b);
    s = clamp_pixel(s);
    struct pixel color = mode == BLEND_HUE          ? match_saturation(s, b)
                         : mode == BLEND_SATURATION ? match_saturation(b, s)
                         : mode == BLEND_COLOR      ? s
                                                    : b;
    return shift_lightness(color, blend_lum(color), blend_lum(mode == BLEND_LUMINOSITY ? s : b));
}

/* Whether a transparent source leaves nothing of the backdrop. */
K_FN bool blend_clears(i32 mode)
{
    return mode == BLEND_SRC || mode == BLEND_DST_IN || mode == BLEND_DST_ATOP;
}

K_FN float blend_alpha(i32 mode, float ab, float as)
{
    return mode == BLEND_SRC || mode == BLEND_DST_ATOP ? as
           : mode == BLEND_DST_IN                      ? ab * as
           : mode == BLEND_DST_OUT                     ? ab * (1.0f - as)
           : mode == BLEND_SRC_ATOP                    ? ab
                                                       : fmaf(as, 1.0f - ab, ab);
}

/* The part of that alpha which has the source's colour. */
K_FN float blend_share(i32 mode, float ab, float as)
{
    return mode == BLEND_DST_IN || mode == BLEND_DST_OUT ? 0.0f
           : mode == BLEND_SRC_ATOP                      ? as * ab
           : mode == BLEND_DST_ATOP                      ? as * (1.0f - ab)
                                                         : as;
}

/*
 * `s` on `b`, mixed with `b` by `coverage`. A pixel on which that has no effect keeps its bits,
 * and one that it empties has no colour left.
 */
K_FN struct pixel blend_pixel(i32 mode, struct pixel b, struct pixel s, float coverage)
{
    float ab = clamp_unit(b.a), as = clamp_unit(s.a);
    if (mode > BLEND_NORMAL && mode < BLEND_SRC)
        s = mix_color(s, blend_colors(mode, b, s), ab, as);
    float alpha = blend_alpha(mode, ab, as), share = blend_share(mode, ab, as) * coverage;
    alpha = coverage < 1.0f ? lerp_float(ab, alpha, coverage) : alpha;
    struct pixel mixed = mix_color(b, s, share / alpha, alpha);
    mixed = choose_pixel(alpha > 0.0f, mixed, make_pixel(0.0f, 0.0f, 0.0f, 0.0f));
    return choose_pixel((share == 0.0f) & (alpha == ab), b, mixed);
}
