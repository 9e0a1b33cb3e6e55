#include "kernels/maths/morphology.h"
#include "kernels/host/kernels.h"
#include "kernels/host/window.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    const struct morphology_args *args = kernel_args;
    return needs_margin(task, args->radius, args->radius);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    const struct morphology_args *args = kernel_args;
    struct shape shape = task->dst.at.shape;
    return (struct cost){(0.12 + 0.025 * args->radius) * pixel_bytes(shape),
                         (0.002 + 0.0005 * args->radius) * shape.channels};
}

static size_t scratch(const struct task *task, const void *kernel_args)
{
    const struct morphology_args *args = kernel_args;
    return window_scratch(task, morphology_lines(args->radius), args->radius);
}

static struct gpu_grid gpu(const struct task *task, const void *kernel_args)
{
    const struct morphology_args *args = kernel_args;
    struct window_entries entries = {GPU_morphology, GPU_morphology_floats, GPU_morphology3};
    return window_grid(entries, task, args->radius);
}

const struct kernel kernel_morphology = {
    .name = "morphology",
    .args_size = sizeof(struct morphology_args),
    .needs = needs,
    .cost = cost,
    .scratch = scratch,
    .is_integer = always_integer,
    .cpu = {CPU_TIERS(cpu_morphology)},
    .gpu = gpu,
};
