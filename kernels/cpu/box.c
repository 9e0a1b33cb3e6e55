#include "kernels/maths/box.h"
#include "kernels/cpu/box_vector.h"
#include "kernels/cpu/lines.h"
#include "kernels/host/kernels.h"

/* Pixels whose window sums wait in the L1 cache to become means. */
#define BOX_RUN 256

#define BOX_SUM u32
#define BOX_MEAN mean_narrow
#define BOX(name) narrow_##name
#include "kernels/cpu/box_rows.h"

#define BOX_SUM u64
#define BOX_MEAN mean_wide
#define BOX(name) wide_##name
#include "kernels/cpu/box_rows.h"

/* Short runs take turns at reading and writing, which keeps both going through memory. */
#define BOX3_RUN 256

/* It rounds up to whole vectors, for which rows and scratch have room. */
K_FN void add_three_rows(u16 *restrict sums, const u8 *top, ptrdiff_t stride, int samples)
{
#if VECTOR_BYTES
    vector zero = V(set1_epi8)(0);
    for (ptrdiff_t i = 0; i < samples; i += VECTOR_BYTES) {
        vector two[2], third = vector_load(top + 2 * stride + i);
        vector_add_bytes(two, top + i, top + stride + i);
        vector_store_alternating(sums + i, V(add_epi16)(two[0], V(unpacklo_epi8)(third, zero)),
                                 V(add_epi16)(two[1], V(unpackhi_epi8)(third, zero)));
    }
#else
    for (int i = 0; i < ((samples + 63) & -64); i++)
        sums[i] = (u16)(top[i] + top[stride + i] + top[2 * stride + i]);
#endif
}

/* Radius 1 on u8 without alpha, in 16-bit lanes: part of a row that has a row on either side. */
static void box3_run(const struct task *task, struct rect rect, u16 *restrict sums)
{
    struct view src = task->src[0];
    int y = rect.y;
    int channels = src.at.shape.channels, width = src.at.shape.width;
    struct range held = range_cut((struct range){rect.x - 1, rect.width + 2}, width);
    const u8 *below = view_at(src, held.start, y + 1);
    add_three_rows(sums, view_at(src, held.start, y - 1), src.at.stride, held.length * channels);
    prefetch(below + BOX3_RUN * channels, BOX3_RUN * channels);

    int inner = (held.length - 2) * channels;
    u8 *restrict out = view_at(task->dst, held.start + 1, y);
    prefetch(out + BOX3_RUN * channels, BOX3_RUN * channels);
    const u16 *middle = sums + channels, *right = middle + channels;
    for (int i = 0; i < inner; i++)
        out[i] = (u8)((u16)(sums[i] + middle[i] + right[i] + 4) * 7282u >> 16); /* / 9 */

    for (int c = 0; c < channels; c++) {
        if (rect.x == 0)
            out[c - channels] = (u8)((sums[c] + middle[c] + 3) / 6);
        if (rect.x + rect.width == width)
            out[inner + c] = (u8)((sums[inner + c] + middle[inner + c] + 3) / 6);
    }
}

K_FN void box_of(const struct task *task, const struct box_args *args, void *scratch, int channels)
{
    bool bytes = task->dst.at.shape.type == SAMPLE_U8;
    /* Bytes need wide sums only with alpha, and u16 with alpha always does. */
    if (bytes && has_alpha(channels) && args->wide)
        wide_rows(task, args->radius, scratch, SAMPLE_U8, channels);
    else if (bytes)
        narrow_rows(task, args->radius, scratch, SAMPLE_U8, channels);
    else if (has_alpha(channels) || args->wide)
        wide_rows(task, args->radius, scratch, SAMPLE_U16, channels);
    else
        narrow_rows(task, args->radius, scratch, SAMPLE_U16, channels);
}

static void box_any(const struct task *task, const struct box_args *args, void *scratch)
{
    UNROLL
    for (int channels = 1; channels <= 4; channels++)
        if (channels == task->dst.at.shape.channels)
            box_of(task, args, scratch, channels);
}

void TIERED(cpu_box)(const struct task *task, const void *kernel_args, void *scratch)
{
    struct shape shape = task->dst.at.shape;
    if (!box_is_3x3(kernel_args, shape) || shape.width < 2) {
        box_any(task, kernel_args, scratch);
        return;
    }
    struct task row = *task;
    for (int y = task->rect.y, end = task->rect.x + task->rect.width;
         y < task->rect.y + task->rect.height; y++) {
        row.rect = make_rect(task->rect.x, y, task->rect.width, 1);
        if (y == 0 || y == shape.height - 1) {
            box_any(&row, kernel_args, scratch);
            continue;
        }
        for (int x = task->rect.x; x < end; x += BOX3_RUN)
            box3_run(task, make_rect(x, y, min_int(BOX3_RUN, end - x), 1), scratch);
    }
}
