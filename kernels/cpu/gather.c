#include "kernels/maths/gather.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/pixel.h"

/* Turning reads a new source row for each pixel: in blocks this wide, those rows stay cached. */
#define TRANSPOSE_BLOCK 64

K_FN void copy_pixels_of(u8 *restrict out, const u8 *restrict in, ptrdiff_t step,
                         const i32 *indices, int count, ptrdiff_t bytes)
{
    for (int i = 0; i < count; i++)
        memcpy(out + i * bytes, in + (indices ? indices[i] - indices[0] : i) * step, bytes);
}

/* Pixels `step` bytes apart; or, with `indices`, at those multiples of it from the first. */
static void copy_pixels(u8 *out, const u8 *in, ptrdiff_t step, const i32 *indices, int count,
                        int bytes)
{
    if (step == bytes && !indices) {
        memcpy(out, in, (size_t)count * bytes);
        return;
    }
    /* Unrolled, this gives each size of pixel a loop of its own. */
    static const int sizes[] = {1, 2, 3, 4, 6, 8, 12, 16};
    UNROLL
    for (int i = 0; i < 8; i++) {
        if (bytes == sizes[i]) {
            copy_pixels_of(out, in, step, indices, count, sizes[i]);
            return;
        }
    }
    copy_pixels_of(out, in, step, indices, count, bytes);
}

static void fill_outside(const struct task *task, const struct gather_args *args,
                         struct rect inside)
{
    struct shape shape = task->dst.at.shape;
    struct rect rect = task->rect;
    u32 pixel[MAX_CHANNELS];
    for (int c = 0; c < shape.channels; c++)
        store_level((u8 *)pixel, c, shape.type, args->fill[min_int(c, 3)]);

    for (int y = rect.y; y < rect.y + rect.height; y++) {
        bool crosses = y >= inside.y && y < inside.y + inside.height;
        int before = crosses ? inside.x - rect.x : rect.width;
        int after = crosses ? before + inside.width : rect.width;
        copy_pixels(view_at(task->dst, rect.x, y), (u8 *)pixel, 0, NULL, before,
                    pixel_bytes(shape));
        copy_pixels(view_at(task->dst, rect.x + after, y), (u8 *)pixel, 0, NULL, rect.width - after,
                    pixel_bytes(shape));
    }
}

static void copy_rect(const struct task *task, const struct gather_args *args, struct rect rect,
                      bool indexed)
{
    struct view src = task->src[0];
    int bytes = pixel_bytes(task->dst.at.shape);
    int block = args->transposed ? TRANSPOSE_BLOCK : rect.width;
    ptrdiff_t step =
        args->transposed ? args->y_step * src.at.stride : args->x_step * pixel_bytes(src.at.shape);
    for (int x = rect.x, end = x + rect.width; x < end; x += block) {
        const i32 *indices = indexed ? (const i32 *)task->table + x : NULL;
        for (int y = rect.y; y < rect.y + rect.height; y++)
            copy_pixels(view_at(task->dst, x, y),
                        view_at(src, gather_x(task, args, x, y), gather_y(task, args, x, y)), step,
                        indices, min_int(block, end - x), bytes);
    }
}

/* Where indices only add margins, the columns between them are copied in one piece. */
static void copy_indexed(const struct task *task, const struct gather_args *args, struct rect rect)
{
    const i32 *indices = (const i32 *)task->table;
    int right = rect.x + rect.width, first = rect.x + rect.width / 2, end = first;
    while (first > rect.x && indices[first - 1] + 1 == indices[first])
        first--;
    while (end + 1 < right && indices[end] + 1 == indices[end + 1])
        end++;
    if (end - first < rect.width / 2)
        first = end = right;
    copy_rect(task, args, make_rect(rect.x, rect.y, first - rect.x, rect.height), true);
    copy_rect(task, args, make_rect(first, rect.y, end - first, rect.height), false);
    copy_rect(task, args, make_rect(end, rect.y, right - end, rect.height), true);
}

void TIERED(cpu_gather)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct gather_args *args = kernel_args;
    struct rect rect = rect_intersect(task->rect, gather_covered(task, args));
    if (!rect_equal(rect, task->rect))
        fill_outside(task, args, rect);
    if (args->indexed)
        copy_indexed(task, args, rect);
    else
        copy_rect(task, args, rect, false);
}
