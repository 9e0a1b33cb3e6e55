#include "kernels/maths/resample_alpha.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct resample_alpha_args *args = kernel_args;
    return taps_needs(task, task->rect, args->across, args->down);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct resample_alpha_args *args = kernel_args;
    struct shape from = task->src[0].at.shape, to = task->dst.at.shape;
    double columns = (double)from.width / to.width, inputs = columns * from.height / to.height;
    double taps = columns * args->down.count + args->across.count;
    return (struct cost){1 + 0.5 * inputs + 0.1 * taps,
                         gpu_traffic_cost(from.channels * (inputs + 1)) + 5e-4 * taps};
}

/* The two rings. */
static size_t scratch(const struct task *task, const void *kernel_args)
{
    const struct resample_alpha_args *args = kernel_args;
    int slots = ring_slots(args->down, 0) + ring_slots(args->across, ALPHA_BLOCK_SIDE);
    return sizeof(struct pixel) * ALPHA_BLOCK_SIDE * (size_t)slots;
}

static struct gpu_grid gpu(const struct task *task, const void *kernel_args)
{
    const struct resample_alpha_args *args = kernel_args;
    if (args->quarters && task->dst.at.shape.channels == 4 &&
        column_is_aligned(task->src[0], 4 * task->rect.x, 16))
        return gpu_grid_of_threads(GPU_quarter_rgba8, task->rect.width, task->rect.height);
    enum gpu_entry rgba8 = args->across.sliding ? GPU_gaussian_rgba8 : GPU_resize_rgba8;
    return gpu_grid_of_tiles(task->dst.at.shape.channels == 4 ? rgba8 : GPU_resample_grey_alpha8,
                             task->rect, args->tile_width, ALPHA_RUN);
}

const struct kernel kernel_resample_alpha = {
    .name = "resample_alpha",
    .args_size = sizeof(struct resample_alpha_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_resample_alpha)},
    .gpu = gpu,
};
