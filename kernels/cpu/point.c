#include "kernels/maths/point.h"
#include "kernels/cpu/planar.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/kernels.h"

K_FN void apply(int op, const struct point_stage *restrict stage, struct planar *restrict span,
                int count)
{
    for (int i = 0; i < count; i++)
        planar_set(span, i, point_apply(op, stage, planar_get(span, i)));
}

/*
 * follow_curve() in three loops. Fetching both neighbours with one plain load is faster than the
 * two gathers that compilers make of it.
 */
static void apply_curve(const struct point_stage *restrict stage, int channel,
                        float *restrict values, int count)
{
    const float *curve = (const float *)(stage + 1) + (ptrdiff_t)channel * stage->points;
    i32 below[PLANAR_PIXELS];
    float neighbours[PLANAR_PIXELS][2];
    for (int i = 0; i < count; i++) {
        float at = curve_position(stage, values[i]);
        below[i] = min_int((i32)at, stage->points - 2);
        values[i] = at - (float)below[i];
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        memcpy(neighbours[i], curve + below[i], sizeof neighbours[i]);
    for (int i = 0; i < count; i++)
        values[i] = lerp_float(neighbours[i][0], neighbours[i][1], values[i]);
}

static void apply_stage(const struct point_stage *stage, struct planar *span, int count)
{
    if (stage->op == POINT_CURVES) {
        apply_curve(stage, 0, span->r, count);
        apply_curve(stage, 1, span->g, count);
        apply_curve(stage, 2, span->b, count);
        return;
    }
    /* Unrolled, this gives each operation a loop of its own. */
    UNROLL
    for (int op = 0; op < POINT_OP_COUNT; op++)
        if (op == stage->op)
            apply(op, stage, span, count);
}

static void run_program(const struct task *task, int program_bytes, int y)
{
    struct planar span;
    for (int x = task->rect.x, end = x + task->rect.width; x < end; x += PLANAR_PIXELS) {
        int count = min_int(PLANAR_PIXELS, end - x);
        planar_load(&span, task->src[0], x, y, count);
        for (int at = 0; at < program_bytes; at += point_stage_at(task->table, at)->bytes)
            apply_stage(point_stage_at(task->table, at), &span, count);
        planar_store(&span, task->dst, x, y, count);
    }
}

static void invert(u8 *restrict out, const u8 *restrict in, int samples, int channels)
{
    u32 bits = color_bits(channels);
    ptrdiff_t i = 0;
    for (; i + 64 <= samples; i += 64) {
        /* A Xeon's own prefetching stops at every page. A Zen with only AVX2 is slowed by help. */
        if (VECTOR_BYTES == 64) {
            __builtin_prefetch(in + i + 2048);
            __builtin_prefetch(out + i + 2048);
        }
#pragma GCC unroll 1
        for (ptrdiff_t j = 0; j < 16; j++) {
            u32 word;
            memcpy(&word, in + i + 4 * j, 4);
            word ^= bits;
            memcpy(out + i + 4 * j, &word, 4);
        }
    }
    for (; i < samples; i++)
        out[i] = in[i] ^ (u8)(bits >> (8 * (i % 4)));
}

static void look_up(u8 *restrict out, const u8 *restrict in, const u8 *restrict lookup, int samples,
                    int channels)
{
    UNROLL
    for (int i = 0; i < samples; i++)
        out[i] = lookup[in[i]];
    if (has_alpha(channels))
        for (int i = channels - 1; i < samples; i += channels)
            out[i] = in[i];
}

void TIERED(cpu_point)(const struct task *given, const void *kernel_args, void *scratch)
{
    const struct point_args *args = kernel_args;
    const struct task task = point_task(*given, args);
    struct rect rect = task.rect;
    int channels = task.dst.at.shape.channels, samples = rect.width * channels;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        u8 *out = view_at(task.dst, rect.x, y);
        const u8 *in = view_at(task.src[0], rect.x, y);
        if (args->shortcut == POINT_INVERT)
            invert(out, in, samples, channels);
        else if (args->shortcut == POINT_LOOKUP)
            look_up(out, in, task.table + args->program_bytes, samples, channels);
        else
            run_program(&task, args->program_bytes, y);
    }
}
