#include "kernels/maths/histogram.h"
#include "kernels/host/kernels.h"

/*
 * Neighbouring bytes count in tables of their own, since each addition to a count waits for the
 * last. Twelve of them hold whole pixels of any kind.
 */
#define BYTE_TABLES 12

static void add_counts(u32 *total, const u32 *counts, int length)
{
    for (int i = 0; i < length; i++)
        if (counts[i])
            __atomic_fetch_add(&total[i], counts[i], __ATOMIC_RELAXED);
}

/* `last` is the number of alpha's channel if transparent pixels do not count, and otherwise 0. */
K_FN void count_row_of_bytes(u32 (*restrict tables)[256], const u8 *restrict row, int samples,
                             int last)
{
    for (; samples >= BYTE_TABLES; samples -= BYTE_TABLES, row += BYTE_TABLES) {
        UNROLL
        for (int i = 0; i < BYTE_TABLES; i++)
            tables[i][row[i]] += !last || row[i | last];
    }
    for (int i = 0; i < samples; i++)
        tables[i][row[i]] += !last || row[i | last];
}

static void count_bytes(const struct task *task, const struct histogram_args *args)
{
    struct rect rect = task->rect;
    int channels = task->src[0].at.shape.channels;
    u32 tables[BYTE_TABLES][256] = {0};
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        const u8 *row = view_at(task->src[0], rect.x, y);
        if (args->has_alpha)
            count_row_of_bytes(tables, row, rect.width * channels, channels - 1);
        else
            count_row_of_bytes(tables, row, rect.width * channels, 0);
    }
    for (int i = channels; i < BYTE_TABLES; i++)
        for (int level = 0; level < 256; level++)
            tables[i % channels][level] += tables[i][level];
    for (int c = 0; c < channels - args->has_alpha; c++)
        add_counts(histogram_counts(task->tally) + (args->pooled ? 0 : 256 * c), tables[c], 256);
}

K_FN void count_samples(const struct task *task, struct histogram_args args, u32 *restrict counts,
                        int type)
{
    struct rect rect = task->rect;
    struct view src = view_known_as(task->src[0], type, task->src[0].at.shape.channels);
    for (int y = rect.y; y < rect.y + rect.height; y++)
        for (int x = rect.x; x < rect.x + rect.width; x++)
            for (int c = 0; c < src.at.shape.channels; c++) {
                int place = histogram_place(&args, view_at(src, x, y), c, src.at.shape);
                if (place >= 0)
                    counts[place]++;
            }
}

void TIERED(cpu_histogram)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct histogram_args *args = kernel_args;
    struct shape shape = task->src[0].at.shape;
    if (histogram_is_of_bytes(args, shape)) {
        count_bytes(task, args);
        return;
    }
    int length = histogram_length(args, shape.channels);
    memset(scratch, 0, sizeof(u32) * length);
    UNROLL
    for (int type = SAMPLE_U8; type <= SAMPLE_F32; type++)
        if (type == shape.type)
            count_samples(task, *args, scratch, type);
    add_counts(histogram_counts(task->tally), scratch, length);
}
