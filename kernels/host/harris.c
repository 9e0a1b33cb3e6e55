#include "kernels/maths/harris.h"
#include "kernels/host/kernels.h"

static int margin_of(const struct harris_args *args)
{
    return harris_margin(args->smooth_radius, args->window_radius);
}

static struct rect needs(const struct task *task, const void *args, int input)
{
    return needs_margin(task, margin_of(args), margin_of(args));
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct harris_args *args = kernel_args;
    if (harris_is_usual(args))
        return (struct cost){2.8, 0.01};
    int taps = 4 * args->smooth_radius + 12 * args->window_radius + 8;
    return (struct cost){3 + 0.15 * taps, 0.01 + 0.001 * taps};
}

static size_t scratch(const struct task *task, const void *args)
{
    if (harris_is_usual(args))
        return HARRIS_BAND_BYTES; /* More than its lines would take. */
    return sizeof(float) * HARRIS_CPU_LINE * harris_cpu_lines(args);
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    struct shape shape = task->src[0].at.shape;
    bool rgb8 = shape.type == SAMPLE_U8 && shape.channels == 3;
    enum gpu_entry usual = rgb8 ? GPU_harris_usual_rgb8 : GPU_harris_usual;
    return gpu_grid_of_tiles(harris_is_usual(args) ? usual : GPU_harris, task->rect,
                             GPU_GROUP_SIZE - 2 * margin_of(args),
                             harris_tile_height(margin_of(args)));
}

const struct kernel kernel_harris = {
    .name = "harris",
    .args_size = sizeof(struct harris_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .cpu = {CPU_TIERS(cpu_harris)},
    .gpu = gpu,
};
