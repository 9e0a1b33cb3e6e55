/* Every point is tried. In vectors that is faster than a search that branches to skip most. */
#include "compute/codecs/palette/nearest.h"

#include "compute/base/inlined.h"
#include "kernels/isa.h"

#define INDEX_MASK 0xffu
#define LANES 8
#define FAR_AWAY 1e9f

static uint32_t level_of(float value)
{
    return (uint32_t)clamp_int((int)(value + 0.5f), 0, UINT8_MAX);
}

rgba color_of_point(color_point point)
{
    color_point centred = point / POINT_SCALES;
    rgba color = level_of(centred[3]) << 24;
    for (int c = 0; c < 3 && color; c++)
        color |= level_of(centred[c] * UINT8_MAX / centred[3] + MID_GREY) << 8 * c;
    return color;
}

void point_set_prepare(struct point_set *set)
{
    for (int i = 0; i < MAX_COLORS; i++) {
        bool is_used = i < set->count;
        for (int c = 0; c < 4; c++)
            set->factors[c][i] = is_used ? -2 * set->points[i][c] : 0;
        set->squares[i] = is_used ? squared_length(set->points[i]) : FAR_AWAY;
        set->opaque_squares[i] = is_used && set->opaque[i] ? set->squares[i] : FAR_AWAY;
    }
    set->wide = isa_detect() >= ISA_AVX2;
}

void point_set_of_palette(struct point_set *set, const struct palette *palette)
{
    set->count = palette->count;
    for (int i = 0; i < palette->count; i++) {
        set->points[i] = point_of_color(palette->colors[i]);
        set->opaque[i] = rgba_alpha(palette->colors[i]) == UINT8_MAX;
    }
    point_set_prepare(set);
}

/* Positive floats are in the order of their bits, so one minimum finds distance and index. */
INLINED int search(const struct point_set *set, color_point point, const float *squares)
{
    float own = squared_length(point) + 1; /* The 1 outweighs any rounding below zero. */
    int32_t least = INT32_MAX;
    for (int i = 0, end = (set->count + LANES - 1) & -LANES; i < end; i++) {
        float distance = (squares[i] + own) +
                         (set->factors[0][i] * point[0] + set->factors[1][i] * point[1]) +
                         (set->factors[2][i] * point[2] + set->factors[3][i] * point[3]);
        least = min_int(least, (int32_t)((float_bits(distance) & ~INDEX_MASK) | (uint32_t)i));
    }
    return (int)(least & INDEX_MASK);
}

#if defined(__x86_64__)
__attribute__((target("avx2")))
#endif
static int
search_wide(const struct point_set *set, color_point point, const float *squares)
{
    return search(set, point, squares);
}

int point_set_nearest(const struct point_set *set, color_point point, bool only_opaque)
{
    const float *squares = only_opaque ? set->opaque_squares : set->squares;
    return set->wide ? search_wide(set, point, squares) : search(set, point, squares);
}
