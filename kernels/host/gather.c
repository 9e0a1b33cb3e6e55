#include "kernels/maths/gather.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *args, int input)
{
    struct rect rect = task->rect;
    int right = rect.x + rect.width - 1, bottom = rect.y + rect.height - 1;
    struct rect first =
        make_rect(gather_x(task, args, rect.x, rect.y), gather_y(task, args, rect.x, rect.y), 1, 1);
    struct rect last =
        make_rect(gather_x(task, args, right, bottom), gather_y(task, args, right, bottom), 1, 1);
    return rect_intersect(rect_union(first, last), shape_rect(task->src[0].at.shape));
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct gather_args *args = kernel_args;
    int bytes = pixel_bytes(task->dst.at.shape);
    double picking = args->transposed ? 1.5 : args->indexed || args->x_step < 0 ? 0.6 : 0;
    return (struct cost){0.1 * bytes + picking, 0.004 + gpu_traffic_cost(2 * bytes)};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_gather, task->rect.width, task->rect.height);
}

const struct kernel kernel_gather = {
    .name = "gather",
    .args_size = sizeof(struct gather_args),
    .needs = needs,
    .cost = cost,
    .is_integer = always_integer,
    .cpu = {CPU_TIERS(cpu_gather)},
    .gpu = gpu,
};
