/* Where the points of one picture lie in another. The middle of the first pixel is (0.5, 0.5). */
#pragma once

#include <math.h>
#include <stdbool.h>

/*
 * (x, y) goes to (xx x + xy y + x0, yx x + yy y + y0). A zeroed one stands for a map that is not
 * affine, and so does any that is made from it.
 */
struct transform {
    double xx, xy, x0, yx, yy, y0;
};

static inline struct transform transform_scaling(double sx, double sy, double dx, double dy)
{
    return (struct transform){sx, 0, dx, 0, sy, dy};
}

/* The point (left, top) becomes the origin, and the picture is scaled about it. */
static inline struct transform transform_window(double left, double top, double sx, double sy)
{
    return transform_scaling(sx, sy, -left * sx, -top * sy);
}

static inline struct transform transform_then(struct transform a, struct transform b)
{
    return (struct transform){
        b.xx * a.xx + b.xy * a.yx, b.xx * a.xy + b.xy * a.yy, b.xx * a.x0 + b.xy * a.y0 + b.x0,
        b.yx * a.xx + b.yy * a.yx, b.yx * a.xy + b.yy * a.yy, b.yx * a.x0 + b.yy * a.y0 + b.y0,
    };
}

/* Whether it is one scale and shift on each axis. Turns that undo each other leave some rounding.
 */
static inline bool transform_is_scaling(struct transform t)
{
    return fabs(t.xy) < 1e-12 * fabs(t.xx) && fabs(t.yx) < 1e-12 * fabs(t.yy);
}
