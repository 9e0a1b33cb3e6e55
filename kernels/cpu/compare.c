#include "kernels/maths/compare.h"
#include "kernels/host/kernels.h"

K_FN void compare_rows(const struct task *task, struct compare_args args, int type, int channels)
{
    struct rect rect = task->rect;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        u8 *out = view_at(task->dst, rect.x, y);
        const u8 *in = view_at(task->src[0], rect.x, y);
        const u8 *other = view_at(task->src[1], rect.x + args.margin, y + args.margin);
#pragma omp simd
        for (int x = 0; x < rect.width; x++)
            compare_pixel(out, in, other, x, args.offset, type, channels);
    }
}

void TIERED(cpu_compare)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct compare_args *args = kernel_args;
    struct shape shape = task->dst.at.shape;
    /* Unrolled, this gives each type and channel count a loop of its own. */
    UNROLL
    for (int kind = 0; kind < 6; kind++)
        if (shape.type == kind / 2 && shape.channels == kind % 2 + 1)
            compare_rows(task, *args, kind / 2, kind % 2 + 1);
}
