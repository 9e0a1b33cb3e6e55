#include "kernels/host/kernels.h"
#include "kernels/maths/resample.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct filter_args *args = kernel_args;
    struct rect rect = task->rect;
    struct range x = {rect.x, rect.width}, y = {rect.y, rect.height};
    struct range *filtered = args->vertical ? &y : &x;
    *filtered = taps_reach(task->table, args->taps, filtered->start, filtered->length);
    return rect_intersect(make_rect(x.start, y.start, x.length, y.length),
                          shape_rect(task->src[0].at.shape));
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct filter_args *args = kernel_args;
    int channels = task->dst.at.shape.channels, taps = args->taps.count;
    bool by_lines = args->vertical || args->taps.sliding || channels > 4;
    return (struct cost){by_lines ? channels * (0.2 + 0.05 * taps) : 2 + 0.3 * taps,
                         gpu_traffic_cost(8 * channels) + 5e-4 * channels * taps};
}

/* A pointer to each tap's line, and one line with its margins. */
static size_t scratch(const struct task *task, const void *kernel_args)
{
    size_t taps = (size_t)((const struct filter_args *)kernel_args)->taps.count;
    return taps * sizeof(float *) + (task->rect.width + taps) * pixel_bytes(task->dst.at.shape);
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_filter, task->rect.width * task->dst.at.shape.channels,
                               task->rect.height);
}

const struct kernel kernel_filter = {
    .name = "filter",
    .args_size = sizeof(struct filter_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_filter)},
    .gpu = gpu,
};
