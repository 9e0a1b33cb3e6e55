/* Where one rectangle lies in another: by a compass point, a focus, or the picture's subject. */
#pragma once

#include "compute/plan/inspect.h"
#include "compute/plan/saliency.h"

/* The compass points are 0 to 8, in reading order with three to a row. */
enum { GRAVITY_NORTHWEST = 0, GRAVITY_CENTER = 4, GRAVITY_SMART = 9 };

/* NULL ends both lists. Only the second has `smart`. */
extern const char *const compass_names[], *const gravity_names[];

/* Both give 0, 1 or 2 for the start, the middle and the end of that axis. */
static inline int compass_column(int point)
{
    return point % 3;
}

static inline int compass_row(int point)
{
    return point / 3;
}

/* A rectangle of that size against a compass point of `outer`, moved inward by x and y. */
struct rect compass_place(int point, struct shape outer, int width, int height, int x, int y);

/* The arguments that say which part of a picture to keep. A focus comes before the gravity. */
struct aim {
    int gravity;
    struct numbers focus;
};

static inline bool aim_is_smart(struct aim aim)
{
    return aim.gravity == GRAVITY_SMART && !aim.focus.count;
}

/*
 * The point to centre a window on, which keeps those shares of the current picture's sides. A smart
 * aim reads pixels, so its operation forecasts with forecast_materialize().
 */
bool plan_aim(struct plan *plan, struct aim aim, double kept_across, double kept_down,
              struct focus *focus, struct error *err);

/* Where a window starts that is as nearly centred on `focus` as the side allows. */
static inline double window_start(double focus, double window, int side)
{
    return fmax(0, fmin(focus * side - window / 2, side - window));
}
