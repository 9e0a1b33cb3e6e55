#include "kernels/maths/warp.h"

#include <float.h>
#include <stdlib.h>

#include "kernels/host/kernels.h"

/* Above the share of its terms that a sum or a quotient of warp_project() can be off by. */
#define ROUNDING 0x1p-21

/* A row of the homography at an output pixel, and how far from that its value in floats can be. */
struct bounded {
    double value, error;
};

static struct bounded bound_row(const float row[3], double x, double y)
{
    return (struct bounded){row[0] * x + row[1] * y + row[2],
                            ROUNDING * (fabs(row[0] * x) + fabs(row[1] * y) + fabsf(row[2])) +
                                FLT_MIN};
}

/* Where on one axis some output pixels may sample the source. */
struct interval {
    double low, high;
};

static void widen(struct interval *interval, double place)
{
    *interval = (struct interval){fmin(interval->low, place), fmax(interval->high, place)};
}

/* Takes in one pixel. Returns its side of the horizon, 1 or -1, or 0 if that is in doubt. */
static int add_pixel(struct interval *interval, const struct warp_args *args, int axis, int x,
                     int y)
{
    if (!args->is_projective) {
        struct warp_point point = warp_affine(args, x, y);
        widen(interval, warp_whole(axis ? point.y : point.x));
        return 1;
    }
    struct bounded above = bound_row(args->homography[axis], x, y);
    struct bounded below = bound_row(args->homography[2], x, y);
    for (int i = 0; i < 4; i++)
        widen(interval, (above.value + (i & 1 ? above.error : -above.error)) /
                            (below.value + (i & 2 ? below.error : -below.error)));
    return (below.value > below.error) - (below.value < -below.error);
}

/*
 * A rectangle that the horizon does not cross maps to a convex figure, so its corners bound it.
 * That holds for the floats too: each of their bounds is a ratio of two linear functions, like the
 * map.
 */
static struct range needs_on_axis(struct rect rect, const struct warp_args *args, int axis,
                                  int side)
{
    struct interval places = {INFINITY, -INFINITY};
    int sides = 0;
    for (int i = 0; i < 4; i++)
        sides += add_pixel(&places, args, axis, rect.x + (i & 1) * (rect.width - 1),
                           rect.y + (i >> 1) * (rect.height - 1));
    if (abs(sides) != 4)
        return (struct range){0, side};
    /* With a cubic's taps. The places are cut toward 0, as warp_project() cuts them. */
    int first = (int)floor(fmin(fmax(places.low, -4), side + 4)) - 1;
    int last = (int)fmin(fmax(places.high, -4), side + 4) + 2;
    return (struct range){first, last - first + 1};
}

static struct rect needs(const struct task *task, const void *args, int input)
{
    struct shape source = task->src[0].at.shape;
    struct range x = needs_on_axis(task->rect, args, 0, source.width),
                 y = needs_on_axis(task->rect, args, 1, source.height);
    return rect_intersect(make_rect(x.start, y.start, x.length, y.length), shape_rect(source));
}

static int fast_channels(const struct task *task, const struct warp_args *args)
{
    return warp_fast_channels(args, task->src[0].at.shape, task->dst.at.shape);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct warp_args *args = kernel_args;
    if (fast_channels(task, args))
        return (struct cost){has_alpha(fast_channels(task, args)) ? 7 : 3.5, 0.007};
    int taps = args->filter == WARP_NEAREST ? 1 : args->filter == WARP_BILINEAR ? 4 : 16;
    taps *= args->has_bands ? task->dst.at.shape.channels : 1;
    return (struct cost){6 + 4 * taps, 0.005 + 0.004 * taps};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    static const enum gpu_entry entries[] = {
        [0] = GPU_warp, [1] = GPU_warp_grey8, [3] = GPU_warp_rgb8, [4] = GPU_warp_rgba8};
    int channels = fast_channels(task, args);
    return gpu_grid_of_threads(entries[channels], task->rect.width,
                               divide_up(task->rect.height, channels ? WARP_THREAD_ROWS : 1));
}

const struct kernel kernel_warp = {
    .name = "warp",
    .args_size = sizeof(struct warp_args),
    .needs = needs,
    .slants = true,
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_warp)},
    .gpu = gpu,
};
