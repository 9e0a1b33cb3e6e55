#include "kernels/maths/pool.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct pool_args *args = kernel_args;
    struct rect rect = task->rect;
    int x = pool_start(args->across, rect.x), y = pool_start(args->down, rect.y);
    return make_rect(x, y, pool_end(args->across, rect.x + rect.width - 1) - x,
                     pool_end(args->down, rect.y + rect.height - 1) - y);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct pool_args *args = kernel_args;
    struct shape shape = task->src[0].at.shape;
    if (pool_is_halving(args, shape))
        return (struct cost){0.5 * shape.channels, gpu_traffic_cost(5 * shape.channels)};
    int width = min_int(args->across.size, shape.width);
    int height = min_int(args->down.size, shape.height);
    double down = 0.07 * shape.channels * min_int(args->across.step, shape.width) * (height + 1);
    bool by_lines = args->across.step == 1 || shape.channels > 4;
    double across = by_lines ? 0.07 * shape.channels * width : 3 + 0.5 * width;
    return (struct cost){down + across + shape.channels,
                         shape.channels * (0.003 + 4e-4 * width * height)};
}

/* A line of reduced columns, and a line of results. */
static size_t scratch(const struct task *task, const void *args)
{
    size_t pixels = (size_t)needs(task, args, 0).width + task->rect.width;
    return sizeof(u32) * (pixels * task->dst.at.shape.channels + 8);
}

static bool is_integer(const struct task *task, const void *args)
{
    return task->src[0].at.shape.type != SAMPLE_F32;
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    struct shape shape = task->src[0].at.shape;
    struct rect rect = task->rect;
    if (pool_is_halving(args, shape) && shape.channels != 2 &&
        column_is_aligned(task->src[0], 2 * rect.x, 8))
        return gpu_grid_of_threads(GPU_pool2, divide_up(rect.width, POOL2_PIXELS), rect.height);
    return gpu_grid_of_threads(GPU_pool, rect.width * shape.channels, rect.height);
}

const struct kernel kernel_pool = {
    .name = "pool",
    .args_size = sizeof(struct pool_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .is_integer = is_integer,
    .cpu = {CPU_TIERS(cpu_pool)},
    .gpu = gpu,
};
