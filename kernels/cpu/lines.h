/* Helpers for loops that work a line of the image at a time. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/maths/pixel.h"

K_FN void prefetch(const u8 *bytes, int count)
{
    for (int i = 0; i < count + 63; i += 64)
        __builtin_prefetch(bytes + i);
}

/* `line` stands for the positions `wanted`; this fills those outside 0 .. size - 1. */
K_FN void mirror_margins(void *line, size_t item_bytes, struct range wanted, int size)
{
    u8 *items = line;
    for (int i = 0; i < wanted.length; i++) {
        if (wanted.start + i >= 0 && wanted.start + i < size)
            i = size - wanted.start - 1;
        else
            memcpy(items + i * item_bytes,
                   items + (mirror(wanted.start + i, size) - wanted.start) * item_bytes,
                   item_bytes);
    }
}

/* The pixels `wanted` of row y, mirrored where they lie outside. */
K_FN void copy_mirrored_line(void *line, struct view view, struct range wanted, int y)
{
    struct range held = range_cut(wanted, view.at.shape.width);
    size_t bytes = (size_t)pixel_bytes(view.at.shape);
    memcpy((u8 *)line + (held.start - wanted.start) * bytes, view_at(view, held.start, y),
           held.length * bytes);
    mirror_margins(line, bytes, wanted, view.at.shape.width);
}

#define SUM_BLOCK 64

/* SUM_BLOCK samples from `start`, whose sums stay in registers from the first line to the last. */
K_FN void sum_lines_block(float *restrict out, const float *const *lines, ptrdiff_t start,
                          const float *weights, int count)
{
#if VECTOR_BYTES
    enum { VECTORS = SUM_BLOCK / VECTOR_WORDS };
    float_vector vectors[VECTORS];
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        vectors[v] = V(setzero_ps)();
    for (int t = 0; t < count; t++) {
        UNROLL
        for (ptrdiff_t v = 0; v < VECTORS; v++)
            vectors[v] = V(fmadd_ps)(V(set1_ps)(weights[t]),
                                     V(loadu_ps)(lines[t] + start + v * VECTOR_WORDS), vectors[v]);
    }
    float sums[SUM_BLOCK];
    UNROLL
    for (ptrdiff_t v = 0; v < VECTORS; v++)
        V(storeu_ps)(sums + v * VECTOR_WORDS, vectors[v]);
#else
    float sums[SUM_BLOCK] = {0};
    for (int t = 0; t < count; t++)
        for (int i = 0; i < SUM_BLOCK; i++)
            sums[i] = fmaf(weights[t], lines[t][start + i], sums[i]);
#endif
    for (int i = 0; i < SUM_BLOCK; i++)
        out[start + i] = canonical(sums[i]);
}

/* out[i] is the sum of weights[t] lines[t][i], in the order of t. */
K_FN void sum_lines(float *out, const float *const *lines, const float *weights, int count,
                    int samples)
{
    /* A short last block overlaps the one before it. */
    for (int start = 0; samples >= SUM_BLOCK && start < samples; start += SUM_BLOCK)
        sum_lines_block(out, lines, min_int(start, samples - SUM_BLOCK), weights, count);
    for (int i = 0; samples < SUM_BLOCK && i < samples; i++) {
        float sum = 0.0f;
        for (int t = 0; t < count; t++)
            sum = fmaf(weights[t], lines[t][i], sum);
        out[i] = canonical(sum);
    }
}

/* Puts the first input's alpha back into row y of the output. */
K_FN void copy_alpha(const struct task *task, int y)
{
    struct shape shape = task->dst.at.shape;
    const u8 *in = view_at(task->src[0], task->rect.x, y);
    u8 *out = view_at(task->dst, task->rect.x, y);
    for (int i = shape.channels - 1; i < task->rect.width * shape.channels; i += shape.channels)
        store_level(out, i, shape.type, load_level(in, i, shape.type));
}
