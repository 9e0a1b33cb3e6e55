#include "compute/plan/warp.h"

#include "compute/plan/build.h"
#include "kernels/host/kernels.h"

/* With these, no source position of a picture up to MAX_SIDE leaves 32 whole bits. */
#define MAX_STEP 8192.0
#define MAX_OFFSET 5e8

const char *const warp_filter_names[] = {
    [WARP_BILINEAR] = "bilinear", [WARP_BICUBIC] = "bicubic", [WARP_NEAREST] = "nearest", NULL};

static i64 to_fixed(double value)
{
    return llround(value * 0x1p32);
}

static bool apply_warp(struct plan *plan, struct warp_args args, int width, int height,
                       struct color outside, struct error *err)
{
    /* The kernel adds the channels itself, which keeps an opaque source on its fast path. */
    struct shape result = {width, height, plan_channels_with(plan, &outside),
                           plan_shape(plan).type};
    args.outside = premultiply(make_pixel(outside.red, outside.green, outside.blue, outside.alpha));
    args.has_bands = plan_has_bands(plan);
    return plan_keep_profile_valid(plan, result.channels, err) &&
           plan_apply(plan, (struct step){result, .kernel = &kernel_warp, .args = &args}, err);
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

    plan_add_transform(
        plan, (struct transform){matrix[0], matrix[1], matrix[2], matrix[3], matrix[4], matrix[5]});
    struct warp_args args = {to_fixed(xx), to_fixed(xy), to_fixed(x0),    to_fixed(yx),
                             to_fixed(yy), to_fixed(y0), .filter = filter};
    return apply_warp(plan, args, width, height, outside, err);
}

bool plan_perspective(struct plan *plan, struct homography forward, int width, int height,
                      int filter, struct color outside, struct error *err)
{
    if (homography_is_singular(forward))
        return fail(err, ERR_BAD_PARAMETER,
                    "matrix has no inverse: it takes the whole picture to a line or a point");
    if (forward.at[2][0] == 0 && forward.at[2][1] == 0) {
        double affine[6];
        for (int i = 0; i < 6; i++)
            affine[i] = forward.at[i / 3][i % 3] / forward.at[2][2];
        return plan_warp(plan, affine, width, height, filter, outside, err);
    }
    /* The kernel has the pixels' centres at whole numbers, on both sides. */
    struct homography back = homography_then(
        homography_then(homography_shift(0.5), homography_invert(forward)), homography_shift(-0.5));
    struct warp_args args = {.is_projective = true, .filter = filter};
    for (int i = 0; i < 9; i++)
        args.homography[i / 3][i % 3] = (float)back.at[i / 3][i % 3];
    plan->current.transform = (struct transform){0};
    return apply_warp(plan, args, width, height, outside, err);
}
