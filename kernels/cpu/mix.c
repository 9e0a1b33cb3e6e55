#include "kernels/maths/mix.h"
#include "kernels/cpu/keep.h"
#include "kernels/cpu/planar.h"
#include "kernels/host/kernels.h"

void TIERED(cpu_mix)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct mix_args *args = kernel_args;
    struct rect part = rect_intersect(task->rect, args->area);
    struct planar span, after, mask;
    for (int y = task->rect.y; y < task->rect.y + task->rect.height; y++) {
        keep_around(task, part, y, false);
        for (int x = part.x; rect_holds(part, x, y); x += PLANAR_PIXELS) {
            int count = min_int(PLANAR_PIXELS, part.x + part.width - x);
            planar_load(&span, task->src[MIX_BEFORE], x, y, count);
            planar_load(&after, task->src[MIX_AFTER], x, y, count);
            planar_load(&mask, task->src[MIX_MASK], x, y, count);
            for (int i = 0; i < count; i++)
                planar_set(&span, i,
                           mix_pixel(planar_get(&span, i), planar_get(&after, i),
                                     mask_weight(planar_get(&mask, i))));
            planar_store(&span, task->dst, x, y, count);
        }
    }
}
