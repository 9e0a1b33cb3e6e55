/* The curves and matrix of profile_transform(), read as profile.h says, against lcms2. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* compute/base/error.h has its own. */
#include <lcms2.h>
#include <math.h>

#include "compute/color/profile.h"

static struct bytes serialize(cmsHPROFILE profile, struct arena *arena)
{
    cmsUInt32Number size = 0;
    if (!profile)
        return (struct bytes){0};
    assert_true(cmsSaveProfileToMem(profile, NULL, &size));
    uint8_t *data = arena_alloc(arena, size);
    assert_true(cmsSaveProfileToMem(profile, data, &size));
    return (struct bytes){data, size};
}

static cmsHPROFILE wide_gamut(double red_gamma, double other_gamma)
{
    const cmsCIExyYTRIPLE primaries = {{0.708, 0.292, 1}, {0.17, 0.797, 1}, {0.131, 0.046, 1}};
    cmsToneCurve *curves[] = {cmsBuildGamma(NULL, red_gamma), cmsBuildGamma(NULL, other_gamma),
                              cmsBuildGamma(NULL, other_gamma)};
    cmsHPROFILE profile = cmsCreateRGBProfile(cmsD50_xyY(), &primaries, curves);
    cmsFreeToneCurveTriple(curves);
    return profile;
}

static cmsHPROFILE grey(double gamma)
{
    cmsToneCurve *curve = cmsBuildGamma(NULL, gamma);
    cmsHPROFILE profile = cmsCreateGrayProfile(cmsD50_xyY(), curve);
    cmsFreeToneCurve(curve);
    return profile;
}

static float look_up(const float *curves, int channel, float value)
{
    float place = fminf(value, 1) * (PROFILE_CURVE_POINTS - 1);
    int below = (int)fminf(place, PROFILE_CURVE_POINTS - 2),
        at = channel * PROFILE_CURVE_POINTS + below;
    return curves[at] + (place - (float)below) * (curves[at + 1] - curves[at]);
}

static float apply(const struct profile_transform *transform, const uint8_t color[3], int channel)
{
    float light = 0;
    for (int c = 0; c < 3; c++)
        light += transform->matrix[3 * channel + c] *
                 look_up(transform->to_linear, c, (float)color[c] / 255);
    return 255 * look_up(transform->from_linear, channel, sqrtf(fmaxf(light, 0)));
}

/* Closes both profiles. NULL is sRGB, which goes to profile_transform() as no bytes. */
static void assert_agrees(cmsHPROFILE from, cmsHPROFILE to)
{
    struct arena arena = {0};
    struct profile_transform transform;
    struct error err;
    assert_true(profile_transform(serialize(from, &arena), serialize(to, &arena), &arena,
                                  &transform, &err));
    assert_int_equal(transform.kind, TRANSFORM_MATRIX);

    from = from ? from : cmsCreate_sRGBProfile();
    to = to ? to : cmsCreate_sRGBProfile();
    bool from_grey = cmsGetColorSpace(from) == cmsSigGrayData;
    bool to_grey = cmsGetColorSpace(to) == cmsSigGrayData;
    cmsHTRANSFORM reference = cmsCreateTransform(from, from_grey ? TYPE_GRAY_8 : TYPE_RGB_8, to,
                                                 to_grey ? TYPE_GRAY_16 : TYPE_RGB_16,
                                                 INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    for (int i = 0; i < 20000; i++) {
        uint8_t color[3] = {(uint8_t)i, (uint8_t)(i / 7), (uint8_t)(i / 79)};
        if (from_grey || i < 256)
            color[1] = color[2] = color[0];
        uint16_t expected[3];
        cmsDoTransform(reference, color, expected, 1);
        for (int c = 0; c < 3; c++)
            assert_float_equal(apply(&transform, color, c), (float)expected[to_grey ? 0 : c] / 257,
                               1);
    }
    cmsDeleteTransform(reference);
    cmsCloseProfile(from);
    cmsCloseProfile(to);
    arena_free(&arena);
}

static void matrix_profiles_agree_with_lcms(void **state)
{
    (void)state;
    assert_agrees(wide_gamut(2.2, 2.2), NULL);
    assert_agrees(wide_gamut(1, 1.8), NULL);
    assert_agrees(NULL, wide_gamut(1.8, 2.2));
}

static void every_kind_of_curve_agrees_with_lcms(void **state)
{
    (void)state;
    const double formulas[][7] = {{2.2},
                                  {2.2, 1.1, -0.1},
                                  {2.2, 1.1, -0.1, 0},
                                  {2.4, 0.948, 0.052, 0.0774, 0.04},
                                  {2, 0.99, 0, 0.2, 0.1, 0.0102, 0}};
    const uint16_t table[] = {0, 3000, 14000, 35000, 65535};
    for (int i = 0; i <= COUNT_OF(formulas); i++) {
        cmsToneCurve *curve = i < COUNT_OF(formulas)
                                  ? cmsBuildParametricToneCurve(NULL, i + 1, formulas[i])
                                  : cmsBuildTabulatedToneCurve16(NULL, COUNT_OF(table), table);
        cmsHPROFILE profile = wide_gamut(2.2, 2.2);
        assert_true(cmsWriteTag(profile, cmsSigRedTRCTag, curve));
        cmsFreeToneCurve(curve);
        assert_agrees(profile, NULL);
    }
}

static void grey_profiles_agree_with_lcms(void **state)
{
    (void)state;
    assert_agrees(grey(1.8), NULL);
    assert_agrees(NULL, grey(2.2));
    assert_agrees(grey(1), grey(1.8));
}

static void only_equal_profiles_need_no_transform(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct profile_transform transform;
    struct error err;
    const struct bytes srgb = {0}, junk = {(const uint8_t *)"junk", 4};
    assert_true(profile_transform(srgb, srgb, &arena, &transform, &err));
    assert_int_equal(transform.kind, TRANSFORM_NONE);
    assert_false(profile_transform(junk, srgb, &arena, &transform, &err));
    assert_int_equal(err.code, ERR_DAMAGED_IMAGE);
}

static void a_name_is_cut_between_characters(void **state)
{
    (void)state;
    struct arena arena = {0};
    cmsHPROFILE profile = grey(2.2);
    cmsMLU *text = cmsMLUalloc(NULL, 1);
    cmsMLUsetWide(text, "fr", "FR", L"\u00e9cran \u20ac");
    cmsWriteTag(profile, cmsSigProfileDescriptionTag, text);
    char name[16];
    profile_name(serialize(profile, &arena), name, sizeof name);
    assert_string_equal(name, "\u00e9cran \u20ac");
    profile_name(serialize(profile, &arena), name, 10);
    assert_string_equal(name, "\u00e9cran ");
    cmsMLUfree(text);
    cmsCloseProfile(profile);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrix_profiles_agree_with_lcms),
        cmocka_unit_test(every_kind_of_curve_agrees_with_lcms),
        cmocka_unit_test(grey_profiles_agree_with_lcms),
        cmocka_unit_test(only_equal_profiles_need_no_transform),
        cmocka_unit_test(a_name_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
