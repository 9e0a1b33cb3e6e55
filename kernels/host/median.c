#include "kernels/maths/median.h"
#include "kernels/host/kernels.h"
#include "kernels/host/window.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct median_args *args = kernel_args;
    return needs_margin(task, args->radius, args->radius);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct median_args *args = kernel_args;
    struct shape shape = task->dst.at.shape;
    int bytes = pixel_bytes(shape), side = 2 * args->radius + 1;
    if (args->radius <= MEDIAN_NETWORK_RADIUS)
        return (struct cost){0.02 * side * side * bytes, 0.0002 * side * side * shape.channels};
    double comparisons = (double)side * side * key_bits(shape.type);
    return (struct cost){shape.type == SAMPLE_U8 ? 6 * bytes : 0.01 * comparisons * bytes,
                         0.0001 * comparisons * shape.channels * (1 + (shape.type == SAMPLE_F32))};
}

static size_t scratch(const struct task *task, const void *kernel_args)
{
    const struct median_args *args = kernel_args;
    size_t lines = window_scratch(task, median_lines(args->radius), args->radius);
    size_t histograms = (size_t)256 * MEDIAN_BAND_COLUMNS;
    return lines > histograms ? lines : histograms;
}

static struct gpu_grid gpu(const struct task *task, const void *kernel_args)
{
    const struct median_args *args = kernel_args;
    struct window_entries entries = {GPU_median, GPU_median_floats, GPU_median3};
    return window_grid(entries, task, args->radius);
}

const struct kernel kernel_median = {
    .name = "median",
    .args_size = sizeof(struct median_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .is_integer = always_integer,
    .cpu = {CPU_TIERS(cpu_median)},
    .gpu = gpu,
};
