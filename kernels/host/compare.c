#include "kernels/maths/compare.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct compare_args *args = kernel_args;
    struct rect rect = task->rect;
    int shift = input * args->margin;
    return make_rect(rect.x + shift, rect.y + shift, rect.width, rect.height);
}

static struct cost cost(const struct task *task, const void *args)
{
    int bytes = 3 * pixel_bytes(task->dst.at.shape);
    return (struct cost){0.05 * bytes, 0.003 + gpu_traffic_cost(bytes)};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_compare, task->rect.width, task->rect.height);
}

const struct kernel kernel_compare = {
    .name = "compare",
    .args_size = sizeof(struct compare_args),
    .needs = needs,
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_compare)},
    .gpu = gpu,
};
