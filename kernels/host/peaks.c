#include "kernels/maths/peaks.h"
#include "kernels/host/kernels.h"

static struct rect needs(const struct task *task, const void *kernel_args, int input)
{
    int margin = ((const struct peaks_args *)kernel_args)->radius;
    return needs_margin(task, margin, margin);
}

static struct cost cost(const struct task *task, const void *kernel_args)
{
    /* With a threshold near 0, most pixels must be compared with their neighbours. */
    bool screens = ((const struct peaks_args *)kernel_args)->threshold > 1e-4f;
    return screens ? (struct cost){0.3, 0.002} : (struct cost){8, 0.02};
}

static struct gpu_grid gpu(const struct task *task, const void *args)
{
    return gpu_grid_of_threads(GPU_peaks, divide_up(task->rect.width, 4),
                               divide_up(task->rect.height, PEAKS_THREAD_ROWS));
}

const struct kernel kernel_peaks = {
    .name = "peaks",
    .args_size = sizeof(struct peaks_args),
    .needs = needs,
    .cost = cost,
    .cpu = {CPU_TIERS(cpu_peaks)},
    .gpu = gpu,
};
