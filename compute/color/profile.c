/* lcms2 does what shaper.h cannot. Its default error handler is silent, so failures show as NULL.
 */
#include "compute/color/profile.h"

#include <lcms2.h>
#include <math.h>
#include <wchar.h>

#include "compute/base/bytes.h"
#include "compute/color/shaper.h"
#include "compute/color/spaces.h"

#define HEADER_BYTES 128
#define COLOR_SPACE_OFFSET 16
#define LAST_POINT (PROFILE_CURVE_POINTS - 1)
#define CURVES_BYTES (sizeof(float) * 3 * PROFILE_CURVE_POINTS)

static cmsHPROFILE open_profile(struct bytes profile)
{
    if (profile.size == 0)
        return cmsCreate_sRGBProfile();
    if (profile.size > PROFILE_MAX_BYTES)
        return NULL;
    return cmsOpenProfileFromMem(profile.data, (cmsUInt32Number)profile.size);
}

static void close_profile(cmsHPROFILE profile)
{
    if (profile)
        cmsCloseProfile(profile);
}

static bool is_grey(cmsHPROFILE profile)
{
    return cmsGetColorSpace(profile) == cmsSigGrayData;
}

/* NaN becomes 0. */
static float clamp_unit(float value)
{
    return value > 1 ? 1 : value > 0 ? value : 0;
}

static void sample_curve(const struct curve *curve, float *table)
{
    for (int i = 0; i <= LAST_POINT; i++)
        table[i] = clamp_unit(curve_at(curve, (float)i / LAST_POINT));
}

/* One walk along the rising curve. */
static void sample_inverse_curve(const struct curve *curve, float *table)
{
    float forward[PROFILE_CURVE_POINTS];
    sample_curve(curve, forward);
    for (int i = 0, below = 0; i <= LAST_POINT; i++) {
        float root = (float)i / LAST_POINT, light = root * root;
        while (below < LAST_POINT - 1 && forward[below + 1] < light)
            below++;
        float rise = forward[below + 1] - forward[below];
        float part = rise > 0 ? clamp_unit((light - forward[below]) / rise) : 0;
        table[i] = ((float)below + part) / LAST_POINT;
    }
}

static void sample_curves(const struct shaper *shaper,
                          void (*sample)(const struct curve *curve, float *table), float *tables)
{
    for (size_t c = 0; c < 3; c++) {
        float *table = tables + c * PROFILE_CURVE_POINTS;
        struct bytes tag = shaper->curves[c].tag, first = shaper->curves[0].tag;
        if (c > 0 && bytes_equal(tag, first))
            memcpy(table, tables, CURVES_BYTES / 3);
        else
            sample(&shaper->curves[c], table);
    }
}

/* The matrix from XYZ. Grey takes the luminance. False if there is none. */
static bool invert_matrix(const struct shaper *shaper, double inverse[static 9])
{
    const double *m = shaper->to_xyz;
    if (shaper->grey) {
        for (int i = 0; i < 9; i++)
            inverse[i] = i % 3 == 1;
        return true;
    }
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            int r1 = (row + 1) % 3 * 3, r2 = (row + 2) % 3 * 3;
            int c1 = (column + 1) % 3, c2 = (column + 2) % 3;
            inverse[column * 3 + row] = m[r1 + c1] * m[r2 + c2] - m[r1 + c2] * m[r2 + c1];
        }
    }
    double determinant = m[0] * inverse[0] + m[1] * inverse[3] + m[2] * inverse[6];
    if (fabs(determinant) < 1e-6)
        return false;
    for (int i = 0; i < 9; i++)
        inverse[i] /= determinant;
    return true;
}

static bool fail_unusable(struct error *err)
{
    return fail(err, ERR_DAMAGED_IMAGE, "an image's ICC profile cannot convert these colours");
}

static bool make_matrix(const struct shaper *from, const struct shaper *to, struct arena *arena,
                        struct profile_transform *transform, struct error *err)
{
    double from_xyz[9];
    if (!invert_matrix(to, from_xyz))
        return fail_unusable(err);
    float *to_linear = arena_alloc(arena, CURVES_BYTES);
    float *from_linear = arena_alloc(arena, CURVES_BYTES);
    if (!to_linear || !from_linear)
        return fail_no_memory(err);
    sample_curves(from, sample_curve, to_linear);
    sample_curves(to, sample_inverse_curve, from_linear);
    *transform = (struct profile_transform){TRANSFORM_MATRIX, to_linear, {0}, from_linear};
    for (int i = 0; i < 9; i++) {
        double sum = 0;
        for (int k = 0; k < 3; k++)
            sum += from_xyz[i / 3 * 3 + k] * from->to_xyz[k * 3 + i % 3];
        transform->matrix[i] = (float)sum;
    }
    return true;
}

static uint16_t grid_level(int index)
{
    return (uint16_t)((index * 65535 + PROFILE_GRID_POINTS / 2) / (PROFILE_GRID_POINTS - 1));
}

/* lcms2 reads and writes grey in the first of the three samples. */
static void fill_grid(cmsHTRANSFORM conversion, bool to_grey, float *grid)
{
    for (int red = 0; red < PROFILE_GRID_POINTS; red++) {
        for (int green = 0; green < PROFILE_GRID_POINTS; green++) {
            uint16_t in[PROFILE_GRID_POINTS][3], out[PROFILE_GRID_POINTS][3];
            for (int blue = 0; blue < PROFILE_GRID_POINTS; blue++) {
                in[blue][0] = grid_level(red);
                in[blue][1] = grid_level(green);
                in[blue][2] = grid_level(blue);
            }
            cmsDoTransform(conversion, in, out, PROFILE_GRID_POINTS);
            for (int blue = 0; blue < PROFILE_GRID_POINTS; blue++)
                for (int c = 0; c < 3; c++)
                    *grid++ = (float)out[blue][to_grey ? 0 : c] / 65535;
        }
    }
}

static cmsUInt32Number three_samples(cmsHPROFILE profile)
{
    return is_grey(profile) ? TYPE_GRAY_16 | EXTRA_SH(2) : TYPE_RGB_16;
}

static bool make_grid(cmsHPROFILE from, cmsHPROFILE to, struct arena *arena,
                      struct profile_transform *transform, struct error *err)
{
    const size_t side = PROFILE_GRID_POINTS;
    float *grid = arena_alloc(arena, side * side * side * 3 * sizeof *grid);
    if (!grid)
        return fail_no_memory(err);
    /* Optimising would only bake the same grid first. */
    cmsHTRANSFORM conversion = cmsCreateTransform(from, three_samples(from), to, three_samples(to),
                                                  INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    if (!conversion)
        return fail_unusable(err);
    fill_grid(conversion, is_grey(to), grid);
    cmsDeleteTransform(conversion);
    *transform = (struct profile_transform){.kind = TRANSFORM_GRID, .grid = grid};
    return true;
}

/* The curves in other writers' HDR profiles are often far too dark, or clip the highlights. */
static struct bytes with_tone_mapping(struct bytes profile, struct profile_storage *storage)
{
    struct cicp cicp;
    if (!profile_is_hdr(profile, &cicp))
        return profile;
    return profile_of_cicp(cicp, profile_fits(profile, 3) ? 3 : 1, storage);
}

bool profile_transform(struct bytes from, struct bytes to, struct arena *arena,
                       struct profile_transform *transform, struct error *err)
{
    *transform = (struct profile_transform){.kind = TRANSFORM_NONE};
    if (bytes_equal(from, to))
        return true;
    struct profile_storage storage[2];
    from = with_tone_mapping(from, &storage[0]);
    to = with_tone_mapping(to, &storage[1]);
    struct shaper from_shaper, to_shaper;
    if (shaper_read(from, &from_shaper) && shaper_suffices(from, &from_shaper) &&
        shaper_read(to, &to_shaper) && shaper_suffices(to, &to_shaper))
        return make_matrix(&from_shaper, &to_shaper, arena, transform, err);

    cmsHPROFILE source = open_profile(from), target = open_profile(to);
    bool ok =
        source && target ? make_grid(source, target, arena, transform, err) : fail_unusable(err);
    close_profile(source);
    close_profile(target);
    return ok;
}

bool profile_curves(struct bytes profile, struct arena *arena, struct profile_transform *transform,
                    struct error *err)
{
    struct shaper shaper;
    /* Tone mapping would clip the highlights of HDR. */
    if (profile_is_hdr(profile, NULL) || !shaper_read(profile, &shaper) ||
        !shaper_suffices(profile, &shaper))
        shaper_read((struct bytes){0}, &shaper);
    return make_matrix(&shaper, &shaper, arena, transform, err);
}

static bool can_convert_from(cmsHPROFILE profile, struct bytes bytes)
{
    cmsProfileClassSignature class = cmsGetDeviceClass(profile);
    if (class == cmsSigLinkClass || class == cmsSigAbstractClass || class == cmsSigNamedColorClass)
        return false;
    if (cmsIsCLUT(profile, INTENT_PERCEPTUAL, LCMS_USED_AS_INPUT))
        return cmsReadTag(profile, cmsSigAToB0Tag) != NULL;
    struct shaper shaper;
    return shaper_read(bytes, &shaper);
}

bool profile_is_usable(struct bytes profile)
{
    cmsHPROFILE handle = profile.size ? open_profile(profile) : NULL;
    bool usable = handle && can_convert_from(handle, profile);
    close_profile(handle);
    return usable;
}

bool profile_is_matrix(struct bytes profile)
{
    struct shaper shaper;
    return shaper_read(profile, &shaper) && shaper_suffices(profile, &shaper);
}

bool profile_fits(struct bytes profile, int channels)
{
    if (profile.size < HEADER_BYTES)
        return profile.size == 0;
    return memcmp(profile.data + COLOR_SPACE_OFFSET, channels >= 3 ? "RGB " : "GRAY", 4) == 0;
}

/* Returns the length. lcms2 hands over UTF-16 units; halves of pairs become U+FFFD. */
static size_t encode_utf8(wchar_t unit, char to[static 3])
{
    uint32_t code = (uint32_t)unit;
    if (code > 0xffff || (code >= 0xd800 && code <= 0xdfff))
        code = 0xfffd;
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : 3;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        to[i] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(length == 1 ? code : length == 2 ? 0xc0 | code : 0xe0 | code);
    return length;
}

void profile_name(struct bytes profile, char *name, size_t size)
{
    wchar_t wide[256] = {0};
    cmsHPROFILE handle = profile.size ? open_profile(profile) : NULL;
    if (handle)
        cmsGetProfileInfo(handle, cmsInfoDescription, "en", "US", wide, sizeof wide - sizeof *wide);
    close_profile(handle);

    size_t used = 0;
    for (const wchar_t *unit = wide; *unit; unit++) {
        char bytes[3];
        size_t length = encode_utf8(*unit, bytes);
        if (used + length >= size)
            break;
        memcpy(name + used, bytes, length);
        used += length;
    }
    if (size)
        name[used] = '\0';
}
