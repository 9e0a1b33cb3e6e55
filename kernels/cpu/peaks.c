#include "kernels/maths/peaks.h"
#include "kernels/host/kernels.h"

#define BLOCK 64

K_FN bool any_reaches(const float *responses, int count, float least)
{
    int reaching = 0;
    for (int i = 0; i < count; i++)
        reaching += responses[i] >= least;
    return reaching != 0;
}

void TIERED(cpu_peaks)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct peaks_args *args = kernel_args;
    struct view src = view_known_as(task->src[0], SAMPLE_F32, 1);
    struct rect rect = task->rect;
    float least = peaks_floor(args, __atomic_load_n(&task->tally->greatest, __ATOMIC_RELAXED));

    for (int y = rect.y; y < rect.y + rect.height; y++) {
        const float *row = (const float *)view_at(src, rect.x, y);
        for (int start = 0; start < rect.width; start += BLOCK) {
            int end = min_int(start + BLOCK, rect.width);
            if (end - start == BLOCK && !any_reaches(row + start, BLOCK, least))
                continue;
            for (int i = start; i < end; i++) {
                if (!(row[i] >= least) || !is_peak(src, rect.x + i, y, args->radius, row[i]))
                    continue;
                u32 index = __atomic_fetch_add(&task->tally->count, 1, __ATOMIC_RELAXED);
                tally_peaks(task->tally)[index] = peak_at(rect.x + i, y, row[i]);
            }
        }
    }
}
