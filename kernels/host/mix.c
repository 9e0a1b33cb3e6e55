#include "kernels/maths/mix.h"
#include "kernels/host/painting.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct mix_args *args = kernel_args;
    return input == MIX_BEFORE ? task->rect : rect_intersect(task->rect, args->area);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct mix_args *args = kernel_args;
    double share = share_within(task->rect, args->area);
    int bytes = 2 * pixel_bytes(task->dst.at.shape);
    int more =
        pixel_bytes(task->src[MIX_AFTER].at.shape) + pixel_bytes(task->src[MIX_MASK].at.shape);
    return (struct cost){0.05 * bytes + 2.5 * share,
                         gpu_traffic_cost(bytes + more * share) + 0.008 * share};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_mix, task->rect.width, task->rect.height);
}

const struct kernel kernel_mix = {
    .name = "mix",
    .args_size = sizeof(struct mix_args),
    .needs = needs,
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_mix)},
    .gpu = gpu,
};
