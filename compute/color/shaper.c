#include "compute/color/shaper.h"

#include <math.h>

#include "compute/base/bytes.h"

enum { COLOR_SPACE_AT = 16, CONNECTION_SPACE_AT = 20, TAG_TABLE_AT = 128, TAG_ENTRY_BYTES = 12 };
enum { TAG_COUNT_AT = 8, TAG_VALUES_AT = 12, XYZ_VALUES_AT = 8 };

#define MAX_TAGS 100 /* As in lcms2. */

struct bytes profile_find_tag(struct bytes profile, const char name[static 4])
{
    size_t count =
        bytes_hold(profile, TAG_TABLE_AT, 4) ? load_be32(profile.data + TAG_TABLE_AT) : 0;
    for (size_t i = 0; i < min_size(count, MAX_TAGS); i++) {
        struct bytes entry = bytes_from(profile, TAG_TABLE_AT + 4 + i * TAG_ENTRY_BYTES);
        if (entry.size < TAG_ENTRY_BYTES || memcmp(entry.data, name, 4) != 0)
            continue;
        size_t offset = load_be32(entry.data + 4), size = load_be32(entry.data + 8);
        if (bytes_hold(profile, offset, size))
            return (struct bytes){profile.data + offset, size};
    }
    return (struct bytes){0};
}

static double load_fixed(const uint8_t *at)
{
    return (int32_t)load_be32(at) / 65536.0;
}

static bool read_formula(struct bytes tag, struct curve *curve)
{
    static const size_t counts[] = {1, 3, 4, 5, 7};
    float *const parameters[] = {&curve->gamma, &curve->a, &curve->b, &curve->c,
                                 &curve->d,     &curve->e, &curve->f};
    int kind = (int)load_be16(tag.data + TAG_COUNT_AT);
    if (kind >= COUNT_OF(counts) || !bytes_hold(tag, TAG_VALUES_AT, 4 * counts[kind]))
        return false;
    for (size_t i = 0; i < counts[kind]; i++)
        *parameters[i] = (float)load_fixed(tag.data + TAG_VALUES_AT + 4 * i);
    if (kind == 2) /* Its fourth parameter lifts the whole curve. */
        curve->e = curve->c;
    return true;
}

static bool read_curve(struct bytes tag, struct curve *curve)
{
    *curve = (struct curve){tag, .gamma = 1, .a = 1};
    if (tag.size < TAG_VALUES_AT)
        return false;
    if (bytes_match(tag, 0, LITERAL("para")))
        return read_formula(tag, curve);
    size_t count = load_be32(tag.data + TAG_COUNT_AT);
    if (!bytes_match(tag, 0, LITERAL("curv")) || !bytes_hold(tag, TAG_VALUES_AT, 2 * count))
        return false;
    if (count == 1)
        curve->gamma = (float)load_be16(tag.data + TAG_VALUES_AT) / 256;
    else
        curve->points = count;
    return true;
}

static bool read_primary(struct bytes tag, double *column)
{
    if (!bytes_match(tag, 0, LITERAL("XYZ ")) || !bytes_hold(tag, XYZ_VALUES_AT, 12))
        return false;
    for (size_t row = 0; row < 3; row++)
        column[3 * row] = load_fixed(tag.data + XYZ_VALUES_AT + 4 * row);
    return true;
}

/* IEC 61966-2-1, with its primaries adapted to D50. */
static struct shaper srgb(void)
{
    struct curve curve = {.gamma = 2.4f, 1 / 1.055f, 0.055f / 1.055f, 1 / 12.92f, 0.04045f};
    return (struct shaper){
        {curve, curve, curve},
        {0.436041, 0.385113, 0.143046, 0.222485, 0.716905, 0.060610, 0.013920, 0.097067, 0.713913},
    };
}

bool shaper_read(struct bytes profile, struct shaper *shaper)
{
    static const char curves[][5] = {"rTRC", "gTRC", "bTRC"};
    static const char primaries[][5] = {"rXYZ", "gXYZ", "bXYZ"};
    *shaper = srgb(); /* Equal values are grey in it, so its matrix serves grey profiles too. */
    shaper->grey = bytes_match(profile, COLOR_SPACE_AT, LITERAL("GRAY"));
    for (int c = 0; c < 3 && profile.size; c++)
        if (!read_curve(profile_find_tag(profile, shaper->grey ? "kTRC" : curves[c]),
                        &shaper->curves[c]) ||
            (!shaper->grey &&
             !read_primary(profile_find_tag(profile, primaries[c]), &shaper->to_xyz[c])))
            return false;
    return true;
}

bool shaper_suffices(struct bytes profile, const struct shaper *shaper)
{
    if (profile.size &&
        (!bytes_match(profile, CONNECTION_SPACE_AT, LITERAL("XYZ ")) ||
         profile_find_tag(profile, "A2B0").size || profile_find_tag(profile, "B2A0").size))
        return false;
    for (int c = 0; c < 3; c++)
        if (!(fabsf(curve_at(&shaper->curves[c], 0)) < 1e-5f))
            return false;
    return true;
}

float curve_at(const struct curve *curve, float x)
{
    if (curve->points == 0 && x < curve->d)
        return curve->c * x + curve->f;
    if (curve->points == 0) /* In double, so that the C library's last bit seldom shows. */
        return (float)pow(fmax((double)curve->a * x + curve->b, 0), curve->gamma) + curve->e;
    float place = x * (float)(curve->points - 1);
    size_t below = min_size((size_t)place, curve->points - 2);
    const uint8_t *pair = curve->tag.data + TAG_VALUES_AT + 2 * below;
    float low = (float)load_be16(pair), high = (float)load_be16(pair + 2);
    return (low + (place - (float)below) * (high - low)) / UINT16_MAX;
}
