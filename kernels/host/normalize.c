#include "kernels/maths/normalize.h"
#include "kernels/host/kernels.h"

static struct cost cost(const struct task *task, const void *args)
{
    struct shape shape = task->dst.at.shape;
    int bytes = pixel_bytes(task->src[0].at.shape) + pixel_bytes(shape);
    return (struct cost){0.4 * shape.channels, 0.002 * shape.channels + gpu_traffic_cost(bytes)};
}

static size_t scratch(const struct task *task, const void *args)
{
    return sizeof(struct moments) * task->rect.width * task->dst.at.shape.channels;
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_normalize, task->rect.width * task->dst.at.shape.channels,
                               task->rect.height);
}

const struct kernel kernel_normalize = {
    .name = "normalize",
    .args_size = sizeof(struct normalize_args),
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_normalize)},
    .gpu = gpu,
};
