#include "kernels/maths/normalize.h"
#include "kernels/host/kernels.h"

K_FN void normalize_row(float *restrict out, const u8 *restrict in,
                        const struct moments *restrict moments, int samples, int type)
{
    for (int i = 0; i < samples; i++)
        out[i] = normalize_sample(load_sample(in, i, type), moments[i]);
}

void TIERED(cpu_normalize)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct normalize_args *args = kernel_args;
    struct rect rect = task->rect;
    int type = task->src[0].at.shape.type, samples = rect.width * args->channels;
    /* With the table repeated along a row, one loop serves any number of channels. */
    struct moments *moments = scratch;
    for (int i = 0; i < samples; i += args->channels)
        memcpy(moments + i, task->table, args->channels * sizeof *moments);
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        UNROLL
        for (int known = SAMPLE_U8; known <= SAMPLE_F32; known++)
            if (known == type)
                normalize_row((float *)view_at(task->dst, rect.x, y),
                              view_at(task->src[0], rect.x, y), moments, samples, known);
    }
}
