#include "compute/color/cmyk.h"

#include <lcms2.h>
#include <stdlib.h>

#include "compute/color/profile.h"
#include "kernels/maths/pixel.h"

struct cmyk {
    cmsHTRANSFORM transform; /* NULL without a profile. */
    enum sample_type type;
    bool alpha;
};

static cmsHTRANSFORM open_transform(struct bytes profile, enum sample_type type, bool alpha)
{
    if (!profile.size || profile.size > PROFILE_MAX_BYTES)
        return NULL;
    cmsHPROFILE from = cmsOpenProfileFromMem(profile.data, (cmsUInt32Number)profile.size);
    cmsHPROFILE to = cmsCreate_sRGBProfile();
    cmsUInt32Number layout = (cmsUInt32Number)(BYTES_SH(sample_bytes(type)) | EXTRA_SH(alpha));
    cmsHTRANSFORM transform = NULL;
    if (from && to)
        transform = cmsCreateTransform(from, COLORSPACE_SH(PT_CMYK) | CHANNELS_SH(4) | layout, to,
                                       COLORSPACE_SH(PT_RGB) | CHANNELS_SH(3) | layout,
                                       INTENT_PERCEPTUAL, alpha ? cmsFLAGS_COPY_ALPHA : 0);
    if (from)
        cmsCloseProfile(from);
    if (to)
        cmsCloseProfile(to);
    return transform;
}

struct cmyk *cmyk_new(struct bytes profile, enum sample_type type, bool alpha, struct error *err)
{
    struct cmyk *cmyk = malloc(sizeof *cmyk);
    if (cmyk)
        *cmyk = (struct cmyk){open_transform(profile, type, alpha), type, alpha};
    else
        (void)fail_no_memory(err);
    return cmyk;
}

void cmyk_free(struct cmyk *cmyk)
{
    if (cmyk && cmyk->transform)
        cmsDeleteTransform(cmyk->transform);
    free(cmyk);
}

/*
 * Without a profile, Neugebauer's model of a halftone: the dots of cyan, magenta and yellow cut the
 * paper into areas of eight colours, which mix by their shares, and black dots darken them all.
 * These are the sRGB of solid inks on coated paper, between American and European presses. Cyan and
 * green lie outside sRGB, so their red is negative until the mixture is clipped.
 */
static const float solids[2][2][2][3] = {
    /* By cyan, magenta and yellow. */
    {{{255, 255, 255}, {262, 238, 4}}, {{233, 5, 131}, {232, 22, 29}}},
    {{{-78, 165, 231}, {-25, 158, 74}}, {{45, 42, 135}, {52, 48, 46}}},
};
static const float solid_black[3] = {29.0f / 255, 27.0f / 255, 28.0f / 255};

/* Dots spread, but sRGB's curve works the other way, and a little more strongly. */
static inline float coverage(float ink)
{
    return ink - 0.17f * ink * (1 - ink);
}

/* Inks and the result run from 0 to 1. */
static inline void print_inks(const float inks[static 4], float rgb[static 3])
{
    float cyan = coverage(inks[0]), magenta = coverage(inks[1]), yellow = coverage(inks[2]);
    float black = coverage(inks[3]);
    for (int c = 0; c < 3; c++) {
        float by_cyan[2];
        for (int i = 0; i < 2; i++)
            by_cyan[i] =
                lerp_float(lerp_float(solids[i][0][0][c], solids[i][0][1][c], yellow),
                           lerp_float(solids[i][1][0][c], solids[i][1][1][c], yellow), magenta);
        rgb[c] = clamp_unit(lerp_float(by_cyan[0], by_cyan[1], cyan) / 255) *
                 lerp_float(1, solid_black[c], black);
    }
}

static inline void print_row(const u8 *from, u8 *to, int pixels, int type, bool alpha)
{
    for (int x = 0; x < pixels; x++) {
        float inks[4], rgb[3];
        for (int c = 0; c < 4; c++)
            inks[c] = load_sample(from, x * (4 + alpha) + c, type);
        print_inks(inks, rgb);
        for (int c = 0; c < 3; c++)
            store_sample(to, x * (3 + alpha) + c, type, rgb[c]);
        if (alpha)
            store_sample(to, x * 4 + 3, type, load_sample(from, x * 5 + 4, type));
    }
}

void cmyk_to_srgb(const struct cmyk *cmyk, const void *inks, void *rgb, int pixels)
{
    if (cmyk->transform)
        cmsDoTransform(cmyk->transform, inks, rgb, (cmsUInt32Number)pixels);
    else if (cmyk->type == SAMPLE_U8)
        print_row(inks, rgb, pixels, SAMPLE_U8, cmyk->alpha);
    else
        print_row(inks, rgb, pixels, SAMPLE_U16, cmyk->alpha);
}
