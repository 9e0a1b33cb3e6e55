#include "kernels/maths/box.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct box_args *args = kernel_args;
    return needs_margin(task, args->radius, args->radius);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct box_args *args = kernel_args;
    struct shape shape = task->dst.at.shape;
    if (box_is_3x3(args, shape))
        return (struct cost){0.17 * shape.channels, gpu_traffic_cost(3 * shape.channels)};
    double per_sample = args->wide ? 4 : has_alpha(shape.channels) ? 1 : 0.4;
    return (struct cost){per_sample * shape.channels, (args->wide ? 0.02 : 0.005) * shape.channels};
}

static size_t scratch(const struct task *task, const void *kernel_args)
{
    const struct box_args *args = kernel_args;
    return (args->wide ? sizeof(u64) : sizeof(u32)) * BOX_CPU_LINES * box_pitch(task, args->radius);
}

static struct gpu_grid gpu(const struct task *task, const void *kernel_args)
{
    const struct box_args *args = kernel_args;
    struct shape shape = task->dst.at.shape;
    struct rect rect = task->rect;
    if (box_is_3x3(args, shape) && column_is_aligned(task->src[0], rect.x, 16))
        return gpu_grid_of_threads(GPU_box3, divide_up(rect.width * shape.channels, 16),
                                   divide_up(rect.height, BOX3_ROWS));
    bool rgb8 = shape.type == SAMPLE_U8 && shape.channels == 3;
    int span = args->wide ? BOX_WIDE_SPAN : BOX_NARROW_SPAN;
    return gpu_grid_of_tiles(args->wide ? GPU_box_wide
                             : rgb8     ? GPU_box_rgb8
                                        : GPU_box,
                             rect, span - 2 * args->radius - 1, box_tile_height(args->radius));
}

const struct kernel kernel_box = {
    .name = "box",
    .args_size = sizeof(struct box_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .is_integer = always_integer,
    .cpu = {CPU_TIERS(cpu_box)},
    .gpu = gpu,
};
