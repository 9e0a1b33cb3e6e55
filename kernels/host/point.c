#include "kernels/maths/point.h"
#include "kernels/host/kernels.h"

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct point_args *args = kernel_args;
    int bytes = pixel_bytes(task->src[0].at.shape) + pixel_bytes(task->dst.at.shape);
    struct cost cost = {bytes * (args->shortcut == POINT_INVERT ? 0.05 : 0.16),
                        gpu_traffic_cost(bytes)};
    if (args->shortcut)
        return cost;
    int runs = args->has_bands ? task->dst.at.shape.channels : 1;
    cost.gpu += runs * 0.004;
    for (int at = 0; at < args->program_bytes; at += point_stage_at(task->table, at)->bytes) {
        int op = point_stage_at(task->table, at)->op;
        double work = op == POINT_GRID ? 12 : op == POINT_POWER || op == POINT_CURVES ? 3 : 0.25;
        cost.cpu += runs * work;
        cost.gpu += runs * (0.001 + 0.001 * work);
    }
    return cost;
}

static bool is_integer(const struct task *task, const void *kernel_args)
{
    const struct point_args *args = kernel_args;
    return args->shortcut != POINT_NO_SHORTCUT;
}

static struct gpu_grid gpu(const struct task *given, const void *kernel_args)
{
    const struct point_args *args = kernel_args;
    struct task task = point_task(*given, args);
    struct rect rect = task.rect;
    if (!args->shortcut)
        return gpu_grid_of_threads(GPU_point, rect.width, rect.height);
    if (!column_is_aligned(task.src[0], rect.x, 16))
        return gpu_grid_of_threads(GPU_point_unaligned, rect.width, rect.height);
    return gpu_grid_of_threads(args->shortcut == POINT_INVERT ? GPU_point_invert : GPU_point_lookup,
                               divide_up(rect.width * task.dst.at.shape.channels, 16),
                               divide_up(rect.height, POINT_SHORTCUT_ROWS));
}

const struct kernel kernel_point = {
    .name = "point",
    .args_size = sizeof(struct point_args),
    .cost = cost,
    .is_integer = is_integer,
    .cpu = {CPU_TIERS(cpu_point)},
    .gpu = gpu,
};
