#include "kernels/maths/composite.h"
#include "kernels/host/painting.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct composite_args *args = kernel_args;
    struct rect part = rect_intersect(task->rect, args->area);
    if (input == COMPOSITE_BACKDROP)
        return args->clears ? part : task->rect;
    if (rect_is_empty(part))
        return part;
    if (input == COMPOSITE_MASK)
        return make_rect(part.x - args->mask_x, part.y - args->mask_y, part.width, part.height);
    part = make_rect(part.x - args->picture_x, part.y - args->picture_y, part.width, part.height);
    return args->source == SOURCE_PATTERN ? needs_repeated(part, task->src[input].at.shape) : part;
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct composite_args *args = kernel_args;
    double share = share_within(task->rect, args->area);
    int bytes = 2 * pixel_bytes(task->dst.at.shape);
    double traffic = bytes + share * pixel_bytes(task->src[COMPOSITE_PICTURE].at.shape);
    if (composite_is_over_rgba8(task, args))
        return (struct cost){0.05 * bytes + 0.7 * share, gpu_traffic_cost(traffic)};
    double work = 1 + (args->mode >= BLEND_HUE && args->mode < BLEND_SRC) +
                  0.3 * (args->masked + (args->round != ROUND_NONE));
    return (struct cost){0.05 * bytes + 2.5 * work * share,
                         gpu_traffic_cost(traffic) + 0.008 * work * share};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    struct rect rect = task->rect;
    if (composite_is_over_rgba8(task, args) && column_is_aligned(task->src[0], rect.x, 16))
        return gpu_grid_of_threads(GPU_composite_over, divide_up(rect.width, 4),
                                   divide_up(rect.height, COMPOSITE_OVER_ROWS));
    return gpu_grid_of_tiles(GPU_composite, rect, COMPOSITE_TILE_WIDTH, COMPOSITE_TILE_HEIGHT);
}

const struct kernel kernel_composite = {
    .name = "composite",
    .args_size = sizeof(struct composite_args),
    .needs = needs,
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_composite)},
    .gpu = gpu,
};
