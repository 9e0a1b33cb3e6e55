#include "kernels/maths/convolve.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct convolve_args *args = kernel_args;
    return needs_margin(task, args->width / 2, args->height / 2);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct convolve_args *args = kernel_args;
    int channels = task->dst.at.shape.channels, taps = args->width * args->height;
    return (struct cost){channels * (0.3 + 0.04 * taps),
                         gpu_traffic_cost(8 * channels) + 5e-4 * channels * taps};
}

static size_t scratch(const struct task *task, const void *kernel_args)
{
    const struct convolve_args *args = kernel_args;
    return (size_t)args->height * (task->rect.width + args->width) *
           pixel_bytes(task->dst.at.shape);
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_convolve, task->rect.width * task->dst.at.shape.channels,
                               task->rect.height);
}

const struct kernel kernel_convolve = {
    .name = "convolve",
    .args_size = sizeof(struct convolve_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_convolve)},
    .gpu = gpu,
};
