#include "kernels/maths/moments.h"
#include "kernels/cpu/atomic.h"
#include "kernels/host/kernels.h"

void TIERED(cpu_moments)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct moments_args *args = kernel_args;
    struct shape shape = task->src[0].at.shape;
    for (int c = 0; c < shape.channels; c++) {
        struct channel_sums own = shape.type == SAMPLE_F32
                                      ? sums_of(task, args->unit, task->rect, c, SAMPLE_F32)
                                      : sums_of(task, args->unit, task->rect, c, shape.type);
        struct channel_sums *total = tally_sums(task->tally) + c;
        atomic_raise(&total->least_inverted, own.least_inverted);
        atomic_raise(&total->greatest, own.greatest);
        __atomic_fetch_add(&total->count, own.count, __ATOMIC_RELAXED);
        __atomic_fetch_add(&total->sum, own.sum, __ATOMIC_RELAXED);
        __atomic_fetch_add(&total->squares, own.squares, __ATOMIC_RELAXED);
    }
}
