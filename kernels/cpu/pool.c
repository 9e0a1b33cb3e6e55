#include "kernels/maths/pool.h"
#include "kernels/host/kernels.h"

/* Reduces the rows under output row y to one line. */
K_FN void reduce_down(const struct task *task, const struct pool_args *args, int x, int y,
                      int samples, u32 *restrict line, int mode, int type)
{
    bool is_float = type == SAMPLE_F32;
    int top = pool_start(args->down, y), bottom = pool_end(args->down, y);
    const u8 *first = view_at(task->src[0], x, top);
    for (int i = 0; i < samples; i++)
        line[i] = pool_begin(mode, is_float, load_level(first, i, type));
    for (int row = top + 1; row < bottom; row++) {
        const u8 *in = view_at(task->src[0], x, row);
        for (int i = 0; i < samples; i++)
            line[i] = pool_fold(mode, is_float, line[i], load_level(in, i, type),
                                load_level(first, i, type));
    }
    for (int i = 0; i < samples; i++)
        line[i] = pool_close(mode, is_float, line[i], load_level(first, i, type), bottom - top);
}

/* Reduces `columns` pixels for each of `samples` neighbouring samples. */
K_FN void reduce_across(u32 *restrict values, const u32 *restrict line, int samples, int columns,
                        ptrdiff_t channels, int mode, bool is_float)
{
    for (int i = 0; i < samples; i++)
        values[i] = pool_begin(mode, is_float, line[i]);
    for (int t = 1; t < columns; t++) {
#pragma omp simd
        for (int i = 0; i < samples; i++)
            values[i] = pool_fold(mode, is_float, values[i], line[t * channels + i], line[i]);
    }
    for (int i = 0; i < samples; i++)
        values[i] = pool_close(mode, is_float, values[i], line[i], columns);
}

K_FN void pool_row(const struct task *task, const struct pool_args *args, int y, u32 *line,
                   int mode, int type)
{
    struct pool_axis across = args->across;
    struct shape shape = task->dst.at.shape;
    bool is_float = type == SAMPLE_F32;
    int end = task->rect.x + task->rect.width, left = pool_start(across, task->rect.x);
    int samples = (pool_end(across, end - 1) - left) * shape.channels;
    u32 *values = line + samples + 4;
    reduce_down(task, args, left, y, samples, line, mode, type);

    for (int x = task->rect.x, run; x < end; x += run) {
        int start = pool_start(across, x), columns = pool_end(across, x) - start;
        /* Whole windows one pixel apart go together; a lone pixel fills four lanes. */
        bool together = across.step == 1 && columns == across.size;
        run = together ? min_int(end - x, across.inputs - columns - start + 1) : 1;
        const u32 *window = line + (ptrdiff_t)(start - left) * shape.channels;
        if (together || shape.channels > 4)
            reduce_across(values, window, run * shape.channels, columns, shape.channels, mode,
                          is_float);
        else
            reduce_across(values, window, 4, columns, shape.channels, mode, is_float);

        u8 *out = view_at(task->dst, x, y);
        int count = columns * pool_rows(args, type, y);
        for (int i = 0; i < run * shape.channels; i++)
            store_level(out, i, shape.type, pool_finish(mode, is_float, values[i], count));
    }
}

K_FN void halve_row(const struct task *task, int y, u8 *restrict line, int mode)
{
    struct view src = task->src[0];
    struct rect rect = task->rect;
    ptrdiff_t channels = src.at.shape.channels;
    ptrdiff_t whole = min_int(rect.width, src.at.shape.width / 2 - rect.x);
    const u8 *a = view_at(src, 2 * rect.x, 2 * y);
    const u8 *b = view_at(src, 2 * rect.x, min_int(2 * y + 1, src.at.shape.height - 1));
    u8 *restrict out = view_at(task->dst, rect.x, y);

    /* A block at every pixel vectorises better than one at every other. */
    for (ptrdiff_t i = 0; i < (2 * whole - 1) * channels; i++)
        line[i] = (u8)pool_four_bytes(mode, a[i], a[i + channels], b[i], b[i + channels]);
    ptrdiff_t x = 0;
    if (channels == 1) {
        for (; x < whole; x++)
            out[x] = line[2 * x];
    }
#pragma GCC unroll 8
    for (; x < whole - 1; x++)
        memcpy(out + x * channels, line + 2 * x * channels, 4);
    if (x < whole)
        memcpy(out + x * channels, line + 2 * x * channels, channels);

    /* A block cut by the edge counts its pixels twice, which changes nothing. */
    for (ptrdiff_t i = whole * channels; i < rect.width * channels; i++) {
        ptrdiff_t at = i + whole * channels;
        out[i] = (u8)pool_four_bytes(mode, a[at], a[at], b[at], b[at]);
    }
}

K_FN void pool_rows_by_type(const struct task *task, const struct pool_args *args, void *scratch,
                            int mode)
{
    int type = task->src[0].at.shape.type;
    for (int y = task->rect.y; y < task->rect.y + task->rect.height; y++) {
        if (pool_is_halving(args, task->src[0].at.shape))
            halve_row(task, y, scratch, mode);
        else if (type == SAMPLE_F32)
            pool_row(task, args, y, scratch, mode, SAMPLE_F32);
        else
            pool_row(task, args, y, scratch, mode,
                     type == SAMPLE_U8    ? SAMPLE_U8
                     : type == SAMPLE_U16 ? SAMPLE_U16
                                          : SAMPLE_U32);
    }
}

void TIERED(cpu_pool)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct pool_args *args = kernel_args;
    UNROLL
    for (int mode = POOL_MAX; mode <= POOL_SUM; mode++)
        if (mode == args->mode)
            pool_rows_by_type(task, args, scratch, mode);
}
