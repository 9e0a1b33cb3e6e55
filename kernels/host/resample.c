#include "kernels/maths/resample.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct resample_args *args = kernel_args;
    return taps_needs(task, task->rect, args->across, args->down);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct resample_args *args = kernel_args;
    struct shape from = task->src[0].at.shape, to = task->dst.at.shape;
    double columns = (double)from.width / to.width * from.channels;
    double down = columns * args->down.count, across = args->across.count * from.channels;
    double bytes = columns * from.height / to.height + from.channels;
    double cpu = args->across.sliding ? 0.016 * (down + across) : 0.025 * down + 0.05 * across + 1;
    return (struct cost){cpu + 0.06 * bytes,
                         gpu_traffic_cost(bytes) + 4e-5 * down + 1.5e-4 * across};
}

static size_t scratch(const struct task *task, const void *kernel_args)
{
    const struct resample_args *args = kernel_args;
    size_t row = sizeof(i16) * resample_pitch(task, args), widest_vector = sizeof(i16) * 64;
    if (!args->down.sliding)
        return RESAMPLE_CPU_ROWS * row;
    return RESAMPLE_BAND_ROWS * row + (RESAMPLE_BAND_ROWS + args->down.count) * widest_vector;
}

static struct gpu_grid gpu(const struct task *task, const void *kernel_args)
{
    const struct resample_args *args = kernel_args;
    struct rect rect = task->rect;
    if (args->quarters && task->dst.at.shape.channels == 3 &&
        column_is_aligned(task->src[0], 4 * rect.x, 16))
        return gpu_grid_of_threads(GPU_quarter_rgb8, divide_up(rect.width, 4), rect.height);
    enum gpu_entry rgb8 = args->across.sliding ? GPU_gaussian_rgb8 : GPU_resize_rgb8;
    return gpu_grid_of_tiles(task->dst.at.shape.channels == 3 ? rgb8 : GPU_resample, task->rect,
                             args->tile_width, args->tile_height);
}

const struct kernel kernel_resample = {
    .name = "resample",
    .args_size = sizeof(struct resample_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .is_integer = always_integer,
    .cpu = {CPU_TIERS(cpu_resample)},
    .gpu = gpu,
};
