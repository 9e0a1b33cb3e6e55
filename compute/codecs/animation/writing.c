#include "compute/codecs/animation/writing.h"

#include <math.h>

#include "compute/codecs/support.h"

/* Browsers show a frame of this delay or less for a tenth of a second. */
#define IGNORED_SECONDS 0.01

bool find_changes(const struct codec_env *env, const struct image *before,
                  const struct image *after, bool (*differs)(rgba before, rgba after),
                  struct rect *bounds, struct error *err)
{
    struct shape shape = after->shape;
    int piece_rows = rows_per_piece(shape);
    *bounds = (struct rect){0};
    for (int y = 0; y < shape.height; y++) {
        if (y % piece_rows == 0 && !deadline_check(env->deadline, err))
            return false;
        int left = 0, right = shape.width;
        while (left < right && !differs(rgba_at(before, left, y), rgba_at(after, left, y)))
            left++;
        while (left < right &&
               !differs(rgba_at(before, right - 1, y), rgba_at(after, right - 1, y)))
            right--;
        *bounds = rect_union(*bounds, make_rect(left, y, right - left, 1));
    }
    return true;
}

int timeline_next(struct timeline *timeline, double seconds, int ticks_per_second, int most_ticks)
{
    double wanted = fmin(seconds * ticks_per_second, most_ticks);
    double ignored = IGNORED_SECONDS * ticks_per_second;
    if (wanted <= ignored)
        return (int)lround(wanted);
    /* A quick frame must not become one of those. The time that this adds is not made up for. */
    double rounded = fmin(round(wanted + timeline->excess), most_ticks);
    timeline->excess += wanted - rounded;
    return (int)fmax(rounded, ignored + 1);
}
