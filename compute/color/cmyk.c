#include "compute/color/cmyk.h"

#include <lcms2.h>
#include <stdlib.h>

#include "compute/color/profile.h"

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

static inline uint32_t light_left(uint32_t ink, uint32_t black, uint32_t full)
{
    return ((full - ink) * (full - black) + full / 2) / full;
}

static void subtract_u8(const uint8_t *inks, uint8_t *rgb, int pixels, bool alpha)
{
    for (int x = 0; x < pixels; x++, inks += 4 + alpha, rgb += 3 + alpha) {
        for (int c = 0; c < 3; c++)
            rgb[c] = (uint8_t)light_left(inks[c], inks[3], UINT8_MAX);
        if (alpha)
            rgb[3] = inks[4];
    }
}

static void subtract_u16(const uint16_t *inks, uint16_t *rgb, int pixels, bool alpha)
{
    for (int x = 0; x < pixels; x++, inks += 4 + alpha, rgb += 3 + alpha) {
        for (int c = 0; c < 3; c++)
            rgb[c] = (uint16_t)light_left(inks[c], inks[3], UINT16_MAX);
        if (alpha)
            rgb[3] = inks[4];
    }
}

void cmyk_to_srgb(const struct cmyk *cmyk, const void *inks, void *rgb, int pixels)
{
    if (cmyk->transform)
        cmsDoTransform(cmyk->transform, inks, rgb, (cmsUInt32Number)pixels);
    else if (cmyk->type == SAMPLE_U8)
        subtract_u8(inks, rgb, pixels, cmyk->alpha);
    else
        subtract_u16(inks, rgb, pixels, cmyk->alpha);
}
