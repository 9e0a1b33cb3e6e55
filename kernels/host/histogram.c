#include "kernels/maths/histogram.h"
#include "kernels/host/kernels.h"

static struct cost cost(const struct task *task, const void *args)
{
    struct shape shape = task->src[0].at.shape;
    if (histogram_is_of_bytes(args, shape))
        return (struct cost){0.4 * shape.channels, gpu_traffic_cost(2 * shape.channels)};
    return (struct cost){2 * shape.channels, 0.01 * shape.channels};
}

static size_t scratch(const struct task *task, const void *args)
{
    struct shape shape = task->src[0].at.shape;
    return histogram_is_of_bytes(args, shape)
               ? 0
               : sizeof(u32) * histogram_length(args, shape.channels);
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    struct shape shape = task->src[0].at.shape;
    struct rect samples = {.width = task->rect.width * shape.channels, task->rect.height};
    if (histogram_is_of_bytes(args, shape) && column_is_aligned(task->src[0], task->rect.x, 4))
        return gpu_grid_of_tiles(GPU_histogram8, samples, 4 * GPU_GROUP_SIZE, HISTOGRAM_TILE_ROWS);
    return gpu_grid_of_tiles(GPU_histogram, samples, GPU_GROUP_SIZE, HISTOGRAM_TILE_ROWS);
}

const struct kernel kernel_histogram = {
    .name = "histogram",
    .args_size = sizeof(struct histogram_args),
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_histogram)},
    .gpu = gpu,
};
