#include "kernels/maths/warp.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *args, int input)
{
    struct rect rect = task->rect, corners = {0};
    struct shape source = task->src[0].at.shape;
    for (int i = 0; i < 4; i++) {
        int x = rect.x + (i & 1) * (rect.width - 1), y = rect.y + (i >> 1) * (rect.height - 1);
        int column = clamp_int(warp_whole(warp_x(args, x, y)), -4, source.width + 4);
        int row = clamp_int(warp_whole(warp_y(args, x, y)), -4, source.height + 4);
        corners = rect_union(corners, make_rect(column - 1, row - 1, 4, 4)); /* A cubic's taps. */
    }
    return rect_intersect(corners, shape_rect(source));
}

static bool is_rgb8_bilinear(const struct task *task, const struct warp_args *args)
{
    return warp_is_fixed(args, task->src[0].at.shape) && task->src[0].at.shape.channels == 3;
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct warp_args *args = kernel_args;
    if (is_rgb8_bilinear(task, args))
        return (struct cost){3.5, 0.007};
    int taps = args->filter == WARP_NEAREST ? 1 : args->filter == WARP_BILINEAR ? 4 : 16;
    return (struct cost){6 + 4 * taps, 0.005 + 0.004 * taps};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(is_rgb8_bilinear(task, args) ? GPU_warp_rgb8 : GPU_warp,
                               task->rect.width, task->rect.height);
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
