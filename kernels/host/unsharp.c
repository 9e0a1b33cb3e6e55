#include "kernels/maths/unsharp.h"
#include "kernels/host/kernels.h"

static struct cost cost(const struct task *task, const void *args)
{
    struct shape shape = task->dst.at.shape;
    return (struct cost){0.3 * shape.channels, 0.004 + gpu_traffic_cost(3 * pixel_bytes(shape))};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_unsharp, task->rect.width, task->rect.height);
}

const struct kernel kernel_unsharp = {
    .name = "unsharp",
    .args_size = sizeof(struct unsharp_args),
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_unsharp)},
    .gpu = gpu,
};
