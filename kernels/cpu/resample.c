#include "kernels/maths/resample.h"
#include "kernels/cpu/lines.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/kernels.h"

#if VECTOR_BYTES
#include "kernels/cpu/resample_vector.h"
#define ROWS_AT_ONCE VECTOR_LANES
#else
#define ROWS_AT_ONCE 1
#define BLOCK 256

K_FN void add_weighted(i32 *restrict sums, const void *restrict values, bool are_bytes, i16 weight,
                       int count)
{
    for (int i = 0; i < count; i++)
        sums[i] += weight * (are_bytes ? ((const u8 *)values)[i] : ((const i16 *)values)[i]);
}

static void down_any(i16 *out, const u8 *const *rows, const i16 *weights, int count, int shift,
                     int samples)
{
    for (int start = 0; start < samples; start += BLOCK) {
        int length = min_int(BLOCK, samples - start);
        i32 sums[BLOCK] = {0};
        for (int t = 0; t < count; t++)
            add_weighted(sums, rows[t] + start, true, weights[t], length);
        for (int i = 0; i < length; i++)
            out[start + i] = (i16)((sums[i] + rounding_for(shift)) >> shift);
    }
}

static void down_symmetric(i16 *out, const u8 *const *rows, const i16 *weights, int count,
                           int shift, int samples)
{
    down_any(out, rows, weights, count, shift, samples);
}

static void across_symmetric(u8 *out, const i16 *mid, const i16 *weights, int count, int shift,
                             int samples, ptrdiff_t channels)
{
    for (int start = 0; start < samples; start += BLOCK) {
        int length = min_int(BLOCK, samples - start);
        i32 sums[BLOCK] = {0};
        for (int t = 0; t < count; t++)
            add_weighted(sums, mid + start + t * channels, false, weights[t], length);
        for (int i = 0; i < length; i++)
            out[start + i] = resample_finish(sums[i] + rounding_for(shift), shift);
    }
}

static void across_any(const struct task *task, struct taps taps, const i16 *mid, ptrdiff_t pitch,
                       int origin, int y, int rows)
{
    ptrdiff_t channels = task->dst.at.shape.channels;
    u8 *out = view_at(task->dst, task->rect.x, y);
    for (int x = task->rect.x; x < task->rect.x + task->rect.width; x++) {
        const i16 *weights = taps_fixed(task->table, taps, x);
        const i16 *in = mid + (taps_first(task->table, taps, x) - origin) * channels;
        for (int c = 0; c < channels; c++) {
            i32 sum = rounding_for(across_shift(taps));
            for (int t = 0; t < taps.count; t++)
                sum += weights[t] * in[t * channels + c];
            *out++ = resample_finish(sum, across_shift(taps));
        }
    }
}
#endif

/* The first pass for output row y, over source columns from x on. */
static void filter_columns(const struct task *task, struct taps down, int x, int y, int samples,
                           i16 *out)
{
    struct view src = task->src[0];
    const u8 *rows[RESAMPLE_MAX_TAPS + 1];
    int first = taps_first(task->table, down, y);
    for (int t = 0; t < down.count; t++)
        rows[t] = view_at(src, x, mirror(first + t, src.at.shape.height));
    /* This one pairs up with an odd last tap, under a weight of 0. */
    rows[down.count] = view_at(src, x, mirror(first, src.at.shape.height));

    const i16 *weights = taps_fixed(task->table, down, y);
    if (down.sliding)
        down_symmetric(out, rows, weights, down.count, down_shift(down), samples);
    else
        down_any(out, rows, weights, down.count, down_shift(down), samples);
}

void TIERED(cpu_resample)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct resample_args *args = kernel_args;
    struct rect rect = task->rect;
    struct shape shape = task->src[0].at.shape;
    struct range wanted = taps_reach(task->table, args->across, rect.x, rect.width);
    struct range held = range_cut(wanted, shape.width);
    ptrdiff_t channels = shape.channels, pitch = resample_pitch(task, args);
    i16 *mid = scratch;

    for (int y = rect.y, end = y + rect.height; y < end; y += ROWS_AT_ONCE) {
        int rows = min_int(ROWS_AT_ONCE, end - y);
        for (int j = 0; j < rows; j++) {
            i16 *row = mid + j * pitch;
            filter_columns(task, args->down, held.start, y + j, held.length * shape.channels,
                           row + (held.start - wanted.start) * channels);
            if (!args->across.sliding)
                continue;
            mirror_margins(row, sizeof *row * channels, wanted, shape.width);
            across_symmetric(view_at(task->dst, rect.x, y + j), row,
                             taps_fixed(task->table, args->across, 0), args->across.count,
                             across_shift(args->across), rect.width * shape.channels, channels);
        }
        if (!args->across.sliding)
            across_any(task, args->across, mid, pitch, wanted.start, y, rows);
    }
}
