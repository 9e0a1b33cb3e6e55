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

/* The first pass for output row y, over the source's `columns`. */
static void down_row(const struct task *task, struct taps down, struct range columns, int y,
                     i16 *out)
{
    struct view src = task->src[0];
    const u8 *rows[RESAMPLE_MAX_TAPS + 1];
    int first = taps_first(task->table, down, y);
    for (int t = 0; t < down.count; t++)
        rows[t] = view_at(src, columns.start, mirror(first + t, src.at.shape.height));
    /* This one pairs up with an odd last tap, under a weight of 0. */
    rows[down.count] = view_at(src, columns.start, mirror(first, src.at.shape.height));
    down_any(out, rows, taps_fixed(task->table, down, y), down.count, down_shift(down),
             columns.length * src.at.shape.channels);
}

static void gaussian(const struct task *task, const struct resample_args *args, i16 *scratch)
{
    struct rect rect = task->rect;
    struct shape shape = task->src[0].at.shape;
    struct taps across = args->across;
    struct range wanted = taps_reach(task->table, across, rect.x, rect.width);
    struct range held = range_cut(wanted, shape.width);
    ptrdiff_t channels = shape.channels, pitch = resample_pitch(task, args);
    /* The first pass stores whole vectors, so what it stores is aligned. */
    ptrdiff_t margin = (held.start - wanted.start) * channels;
    i16 *mid = scratch + (-margin & 31);

    for (int y = rect.y, end = y + rect.height; y < end; y += RESAMPLE_BAND_ROWS) {
        int height = min_int(RESAMPLE_BAND_ROWS, end - y);
#if VECTOR_BYTES
        down_band(task, args->down, held, (struct range){y, height}, mid + margin, pitch,
                  scratch + RESAMPLE_BAND_ROWS * pitch);
#else
        for (int j = 0; j < height; j++)
            down_row(task, args->down, held, y + j, mid + margin + j * pitch);
#endif
        for (int j = 0; j < height; j++) {
            mirror_margins(mid + j * pitch, sizeof *mid * channels, wanted, shape.width);
            across_symmetric(view_at(task->dst, rect.x, y + j), mid + j * pitch,
                             taps_fixed(task->table, across, 0), across.count, across_shift(across),
                             rect.width * shape.channels, channels);
        }
    }
}

static void resize(const struct task *task, const struct resample_args *args, i16 *mid)
{
    struct rect rect = task->rect;
    struct range columns = taps_reach(task->table, args->across, rect.x, rect.width);
    ptrdiff_t pitch = resample_pitch(task, args);
    for (int y = rect.y, end = y + rect.height; y < end; y += ROWS_AT_ONCE) {
        int rows = min_int(ROWS_AT_ONCE, end - y);
        for (int j = 0; j < rows; j++)
            down_row(task, args->down, columns, y + j, mid + j * pitch);
        across_any(task, args->across, mid, pitch, columns.start, y, rows);
    }
}

void TIERED(cpu_resample)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct resample_args *args = kernel_args;
    if (args->down.sliding) /* Both axes slide, or neither. */
        gaussian(task, args, scratch);
    else
        resize(task, args, scratch);
}
