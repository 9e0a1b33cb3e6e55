#include "kernels/maths/subpixel.h"
#include "kernels/host/kernels.h"

_Static_assert(GPU_GROUP_SIZE / SUBPIXEL_SIDE == SUBPIXEL_BANDS, "a thread takes a band's column");

/* Peaks come by strength, so any few of them lie all over the picture. */
static struct rect needs(const struct task *task, const void *args, int input)
{
    return shape_rect(task->src[0].at.shape);
}

static struct cost cost(const struct task *task, const void *args)
{
    return (struct cost){15000, 30};
}

static size_t scratch(const struct task *task, const void *args)
{
    return sizeof(struct subpixel_window);
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_tiles(GPU_subpixel, task->rect, 1, 1);
}

const struct kernel kernel_subpixel = {
    .name = "subpixel",
    .args_size = sizeof(struct subpixel_args),
    .needs = needs,
    .slants = true,
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_subpixel)},
    .gpu = gpu,
};
