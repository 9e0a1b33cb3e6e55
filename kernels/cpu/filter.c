#include "kernels/cpu/lines.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/resample.h"

static void filter_down(const struct task *task, struct taps taps, int y, const float **lines)
{
    struct view src = task->src[0];
    int first = taps_first(task->table, taps, y);
    for (int t = 0; t < taps.count; t++)
        lines[t] = (float *)view_at(src, task->rect.x, mirror(first + t, src.at.shape.height));
    sum_lines((float *)view_at(task->dst, task->rect.x, y), lines, taps_float(task->table, taps, y),
              taps.count, task->rect.width * src.at.shape.channels);
}

static void slide_across(const struct task *task, struct taps taps, int y, const float **lines)
{
    struct view src = task->src[0];
    struct range wanted = taps_reach(task->table, taps, task->rect.x, task->rect.width);
    float *line = (float *)(lines + taps.count);
    copy_mirrored_line(line, src, wanted, y);
    for (int t = 0; t < taps.count; t++)
        lines[t] = line + (ptrdiff_t)t * src.at.shape.channels;
    sum_lines((float *)view_at(task->dst, task->rect.x, y), lines, taps_float(task->table, taps, 0),
              taps.count, task->rect.width * src.at.shape.channels);
}

/* Several rows at once, since each sum must wait for its last term. */
#define ROWS_AT_ONCE 4

typedef float quad __attribute__((vector_size(16)));

/* All four lanes work whatever the channels; those past the pixel are dropped. */
K_FN quad add_weighted_pixel(quad sums, float weight, const float *pixel)
{
#if VECTOR_BYTES
    return _mm_fmadd_ps(_mm_set1_ps(weight), _mm_loadu_ps(pixel), sums);
#else
    for (int c = 0; c < 4; c++)
        sums[c] = fmaf(weight, pixel[c], sums[c]);
    return sums;
#endif
}

static void resize_across(const struct task *task, struct taps taps, int y, int rows)
{
    struct view src = task->src[0];
    ptrdiff_t channels = src.at.shape.channels;
    for (int x = task->rect.x; x < task->rect.x + task->rect.width; x++) {
        const float *weights = taps_float(task->table, taps, x), *in[ROWS_AT_ONCE];
        for (int j = 0; j < ROWS_AT_ONCE; j++)
            in[j] =
                (float *)view_at(src, taps_first(task->table, taps, x), y + min_int(j, rows - 1));

        quad sums[ROWS_AT_ONCE] = {0};
        for (int t = 0; t < taps.count; t++) {
            UNROLL
            for (int j = 0; j < ROWS_AT_ONCE; j++)
                sums[j] = add_weighted_pixel(sums[j], weights[t], in[j] + t * channels);
        }
        UNROLL
        for (int j = 0; j < ROWS_AT_ONCE; j++) {
            float *out = (float *)view_at(task->dst, x, y + min_int(j, rows - 1));
            UNROLL
            for (int c = 0; c < 4; c++)
                if (c < channels)
                    out[c] = canonical(sums[j][c]);
        }
    }
}

/* With more than four channels, each pixel is a line of its own. */
static void resize_bands_across(const struct task *task, struct taps taps, int y,
                                const float **lines)
{
    struct view src = task->src[0];
    for (int x = task->rect.x; x < task->rect.x + task->rect.width; x++) {
        for (int t = 0; t < taps.count; t++)
            lines[t] = (float *)view_at(src, taps_first(task->table, taps, x) + t, y);
        sum_lines((float *)view_at(task->dst, x, y), lines, taps_float(task->table, taps, x),
                  taps.count, src.at.shape.channels);
    }
}

void TIERED(cpu_filter)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct filter_args *args = kernel_args;
    for (int y = task->rect.y, end = y + task->rect.height; y < end;) {
        if (args->vertical) {
            filter_down(task, args->taps, y++, scratch);
        } else if (args->taps.sliding) {
            slide_across(task, args->taps, y++, scratch);
        } else if (task->dst.at.shape.channels > 4) {
            resize_bands_across(task, args->taps, y++, scratch);
        } else {
            resize_across(task, args->taps, y, min_int(ROWS_AT_ONCE, end - y));
            y += ROWS_AT_ONCE;
        }
    }
}
