#include "kernels/maths/moments.h"
#include "kernels/host/kernels.h"

static struct cost cost(const struct task *task, const void *args)
{
    struct shape shape = task->src[0].at.shape;
    return (struct cost){1.5 * shape.channels, gpu_traffic_cost(2 * pixel_bytes(shape))};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    struct rect samples = {.width = task->rect.width * task->src[0].at.shape.channels,
                           task->rect.height};
    return gpu_grid_of_tiles(GPU_moments, samples, GPU_GROUP_SIZE, MOMENTS_TILE_ROWS);
}

const struct kernel kernel_moments = {
    .name = "moments",
    .args_size = sizeof(struct moments_args),
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_moments)},
    .gpu = gpu,
};
