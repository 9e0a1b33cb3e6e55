#include "kernels/maths/unsharp.h"
#include "kernels/cpu/lines.h"
#include "kernels/host/kernels.h"

K_FN void unsharp_row(const struct task *task, float amount, int y, int type)
{
    int x = task->rect.x, samples = task->rect.width * task->dst.at.shape.channels;
    u8 *out = view_at(task->dst, x, y);
    const u8 *sharp = view_at(task->src[0], x, y), *blurred = view_at(task->src[1], x, y);
#pragma omp simd
    for (int i = 0; i < samples; i++)
        unsharp_sample(out, sharp, blurred, i, type, amount);
}

void TIERED(cpu_unsharp)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct unsharp_args *args = kernel_args;
    for (int y = task->rect.y; y < task->rect.y + task->rect.height; y++) {
        if (task->dst.at.shape.type == SAMPLE_U8)
            unsharp_row(task, args->amount, y, SAMPLE_U8);
        else if (task->dst.at.shape.type == SAMPLE_U16)
            unsharp_row(task, args->amount, y, SAMPLE_U16);
        else
            unsharp_row(task, args->amount, y, SAMPLE_F32);
        if (args->keeps_alpha)
            copy_alpha(task, y);
    }
}
