#include "kernels/maths/bounds.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *args, int input)
{
    return needs_margin(task, 1, 1);
}

static struct cost cost(const struct task *task, const void *args)
{
    return (struct cost){0.6, 0.002 + gpu_traffic_cost(pixel_bytes(task->src[0].at.shape))};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_bounds, task->rect.width,
                               divide_up(task->rect.height, BOUNDS_THREAD_ROWS));
}

const struct kernel kernel_bounds = {
    .name = "bounds",
    .args_size = sizeof(struct bounds_args),
    .needs = needs,
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_bounds)},
    .gpu = gpu,
};
