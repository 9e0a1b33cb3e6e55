#include "kernels/maths/warp.h"
#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

/* With these, no source position of a picture up to MAX_SIDE leaves 32 whole bits. */
#define MAX_STEP 8192.0
#define MAX_OFFSET 5e8

static i64 to_fixed(double value)
{
    return llround(value * 0x1p32);
}

bool plan_warp(struct plan *plan, const double matrix[6], int width, int height, int filter,
               struct color outside, struct error *err)
{
    double determinant = matrix[0] * matrix[4] - matrix[1] * matrix[3];
    double xx = matrix[4] / determinant, xy = -matrix[1] / determinant;
    double yx = -matrix[3] / determinant, yy = matrix[0] / determinant;
    if (!(fabs(xx) <= MAX_STEP && fabs(xy) <= MAX_STEP && fabs(yx) <= MAX_STEP &&
          fabs(yy) <= MAX_STEP))
        return fail(err, ERR_BAD_PARAMETER,
                    "matrix has no inverse, or shrinks the picture more than %.0f times", MAX_STEP);
    /* From the centre of output pixel 0, to where whole numbers are source pixel centres. */
    double x0 = xx * (0.5 - matrix[2]) + xy * (0.5 - matrix[5]) - 0.5;
    double y0 = yx * (0.5 - matrix[2]) + yy * (0.5 - matrix[5]) - 0.5;
    if (!(fabs(x0) <= MAX_OFFSET && fabs(y0) <= MAX_OFFSET))
        return fail(err, ERR_BAD_PARAMETER, "matrix moves the picture more than %.0f pixels away",
                    MAX_OFFSET);

    struct shape shape = plan_shape(plan);
    struct warp_args args = {
        to_fixed(xx),
        to_fixed(xy),
        to_fixed(x0),
        to_fixed(yx),
        to_fixed(yy),
        to_fixed(y0),
        premultiply(make_pixel(outside.red, outside.green, outside.blue, outside.alpha)),
        filter,
    };
    /* The kernel adds the channels itself, which keeps an opaque source on its fast path. */
    struct shape result = {width, height, channels_with(shape.channels, outside), shape.type};
    return plan_keep_profile_valid(plan, result.channels, err) &&
           plan_apply(plan, (struct step){result, .kernel = &kernel_warp, .args = &args}, err);
}
