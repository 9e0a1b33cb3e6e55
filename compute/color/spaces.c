#include "compute/color/spaces.h"

#include <lcms2.h>
#include <math.h>
#include <stdio.h>

#include "compute/base/bytes.h"
#include "compute/color/hdr.h"
#include "compute/color/shaper.h"

enum { DATE_AT = 24, DATE_BYTES = 12, CICP_VALUES_AT = 8 };

#define HDR_CURVE_POINTS 256
#define D65 0.3127, 0.3290
#define ILLUMINANT_C 0.310, 0.316

static const struct primaries {
    int code;
    const char *name;
    struct chromaticities colors;
} known_primaries[] = {
    {CICP_PRIMARIES_SRGB, "BT.709", {{D65}, {0.64, 0.33}, {0.30, 0.60}, {0.15, 0.06}}},
    {4, "BT.470 M", {{ILLUMINANT_C}, {0.67, 0.33}, {0.21, 0.71}, {0.14, 0.08}}},
    {5, "BT.601 PAL", {{D65}, {0.64, 0.33}, {0.29, 0.60}, {0.15, 0.06}}},
    {6, "BT.601 NTSC", {{D65}, {0.630, 0.340}, {0.310, 0.595}, {0.155, 0.070}}},
    {7, "SMPTE 240", {{D65}, {0.630, 0.340}, {0.310, 0.595}, {0.155, 0.070}}},
    {8, "Film", {{ILLUMINANT_C}, {0.681, 0.319}, {0.243, 0.692}, {0.145, 0.049}}},
    {CICP_PRIMARIES_BT2020, "BT.2020", {{D65}, {0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}}},
    {CICP_PRIMARIES_DCI_P3,
     "DCI-P3",
     {{0.314, 0.351}, {0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}},
    {CICP_PRIMARIES_DISPLAY_P3, "Display P3", {{D65}, {0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}}},
    {22, "EBU 3213", {{D65}, {0.630, 0.340}, {0.295, 0.605}, {0.155, 0.077}}},
};

static const struct transfer {
    int code;
    const char *name; /* It follows the name of the primaries. */
    double gamma;
    double (*tone_map)(double signal); /* With neither, the curve is sRGB's. */
} known_transfers[] = {
    {CICP_TRANSFER_SRGB, "", 0, NULL},
    {4, ", gamma 2.2", 2.2, NULL},
    {5, ", gamma 2.8", 2.8, NULL},
    {8, ", linear", 1, NULL},
    {17, ", gamma 2.6", 2.6, NULL},
    {CICP_TRANSFER_PQ, ", PQ", 0, tone_map_pq},
    {CICP_TRANSFER_HLG, ", HLG", 0, tone_map_hlg},
};

static cmsToneCurve *new_curve(const struct transfer *transfer)
{
    static const double srgb[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    if (transfer->gamma > 0)
        return cmsBuildGamma(NULL, transfer->gamma);
    if (!transfer->tone_map)
        return cmsBuildParametricToneCurve(NULL, 4, srgb);
    uint16_t table[HDR_CURVE_POINTS];
    for (int i = 0; i < HDR_CURVE_POINTS; i++)
        table[i] = (uint16_t)lround(UINT16_MAX * transfer->tone_map(i / (HDR_CURVE_POINTS - 1.0)));
    return cmsBuildTabulatedToneCurve16(NULL, HDR_CURVE_POINTS, table);
}

static cmsCIExyY xy_of(const double point[static 2])
{
    return (cmsCIExyY){point[0], point[1], 1};
}

static cmsHPROFILE new_profile(const struct chromaticities *colors, const struct transfer *transfer,
                               int channels)
{
    cmsToneCurve *curve = new_curve(transfer);
    if (!curve)
        return NULL;
    cmsCIExyY white = xy_of(colors->white);
    cmsCIExyYTRIPLE primaries = {xy_of(colors->red), xy_of(colors->green), xy_of(colors->blue)};
    cmsHPROFILE profile =
        channels < 3
            ? cmsCreateGrayProfile(cmsD50_xyY(), curve)
            : cmsCreateRGBProfile(&white, &primaries, (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

static bool write_name(cmsHPROFILE profile, const char *first, const char *second)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", first, second);
    cmsMLU *text = cmsMLUalloc(NULL, 1);
    bool ok = text && cmsMLUsetASCII(text, "en", "US", name) &&
              cmsWriteTag(profile, cmsSigProfileDescriptionTag, text);
    cmsMLUfree(text);
    return ok;
}

static struct bytes make_profile(const struct primaries *primaries, const struct transfer *transfer,
                                 int channels, struct profile_storage *storage)
{
    bool has_srgb_curve = transfer->gamma == 0 && !transfer->tone_map;
    if (has_srgb_curve && (channels < 3 || primaries->code == CICP_PRIMARIES_SRGB))
        return (struct bytes){0};
    cmsHPROFILE profile = new_profile(&primaries->colors, transfer, channels);
    if (!profile)
        return (struct bytes){0};
    /* lcms2 2.14 writes its own type for this tag with four bytes too many. */
    const uint8_t cicp[] = {
        'c', 'i', 'c', 'p', [CICP_VALUES_AT] = (uint8_t)primaries->code, (uint8_t)transfer->code,
        0,   true};
    cmsUInt32Number size = sizeof storage->data;
    cmsSetProfileVersion(profile, 4.4);
    bool ok = write_name(profile, channels < 3 ? "Grey" : primaries->name, transfer->name) &&
              (!transfer->tone_map || cmsWriteRawTag(profile, cmsSigcicpTag, cicp, sizeof cicp)) &&
              cmsSaveProfileToMem(profile, storage->data, &size);
    cmsCloseProfile(profile);
    /* With a fixed date, the first day of 2000, one colour space always has the same bytes. */
    memcpy(storage->data + DATE_AT, (uint8_t[DATE_BYTES]){0x07, 0xd0, 0, 1, 0, 1}, DATE_BYTES);
    return (struct bytes){storage->data, ok ? load_be32(storage->data) : 0};
}

struct bytes profile_of_cicp(struct cicp cicp, int channels, struct profile_storage *storage)
{
    const struct primaries *primaries = known_primaries;
    const struct transfer *transfer = known_transfers;
    for (int i = 0; i < COUNT_OF(known_primaries); i++)
        if (known_primaries[i].code == cicp.primaries)
            primaries = &known_primaries[i];
    for (int i = 0; i < COUNT_OF(known_transfers); i++)
        if (known_transfers[i].code == cicp.transfer)
            transfer = &known_transfers[i];
    return make_profile(primaries, transfer, channels, storage);
}

/* Writers round in different ways. */
static bool is_near(const double a[static 2], const double b[static 2])
{
    return fabs(a[0] - b[0]) < 0.002 && fabs(a[1] - b[1]) < 0.002;
}

/* Twice the area, which is positive if the corners run anticlockwise. */
static double triangle_area(const double *a, const double *b, const double *c)
{
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

/* Whether white is a colour, and a mixture of all three primaries. */
static bool is_gamut(const struct chromaticities *colors)
{
    double red = triangle_area(colors->white, colors->green, colors->blue);
    double green = triangle_area(colors->white, colors->blue, colors->red);
    double blue = triangle_area(colors->white, colors->red, colors->green);
    return colors->white[1] > 0.1 && red * green > 0 && red * blue > 0;
}

static struct primaries primaries_of(const struct chromaticities *colors)
{
    if (!colors || !is_gamut(colors))
        return known_primaries[0];
    for (int i = 0; i < COUNT_OF(known_primaries); i++) {
        const struct chromaticities *known = &known_primaries[i].colors;
        if (is_near(colors->white, known->white) && is_near(colors->red, known->red) &&
            is_near(colors->green, known->green) && is_near(colors->blue, known->blue))
            return known_primaries[i];
    }
    return (struct primaries){0, "RGB", *colors};
}

struct bytes profile_of_gamma(double gamma, const struct chromaticities *colors, int channels,
                              struct profile_storage *storage)
{
    struct primaries primaries = primaries_of(channels < 3 ? NULL : colors);
    bool is_srgb = fabs(gamma - 2.2) < 0.03 && primaries.code == CICP_PRIMARIES_SRGB;
    if (is_srgb || !(gamma >= 0.1 && gamma <= 10))
        return make_profile(&primaries, known_transfers, channels, storage);
    char name[32];
    snprintf(name, sizeof name, ", gamma %.3g", gamma);
    return make_profile(&primaries, &(struct transfer){0, name, gamma, NULL}, channels, storage);
}

struct bytes profile_of_adobe_rgb(int channels, struct profile_storage *storage)
{
    static const struct primaries primaries = {
        0, "Compatible with Adobe RGB (1998)", {{D65}, {0.64, 0.33}, {0.21, 0.71}, {0.15, 0.06}}};
    return make_profile(&primaries, &(struct transfer){0, "", 563.0 / 256, NULL}, channels,
                        storage);
}

bool profile_is_hdr(struct bytes profile, struct cicp *cicp)
{
    struct bytes tag = profile_find_tag(profile, "cicp");
    if (!bytes_hold(tag, CICP_VALUES_AT, 2))
        return false;
    struct cicp named = {tag.data[CICP_VALUES_AT], tag.data[CICP_VALUES_AT + 1]};
    if (cicp)
        *cicp = named;
    return cicp_is_hdr(named);
}
