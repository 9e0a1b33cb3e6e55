#include "kernels/cpu/window.h"

#include "kernels/cpu/lines.h"

struct key_band band_open(const struct task *task, int x, int radius, int rows, int lines,
                          u8 *scratch)
{
    struct shape shape = task->dst.at.shape;
    struct rect rect = task->rect;
    rect = rect_intersect(rect, make_rect(x, rect.y, window_band_width(shape, lines), rect.height));
    return (struct key_band){task,
                             rect,
                             radius,
                             rect.width * pixel_bytes(shape),
                             scratch,
                             window_line_bytes(shape, lines, radius),
                             2 * radius + rows,
                             rect.y - radius};
}

static u8 *line_of(const struct key_band *band, int y)
{
    return band->lines + (ptrdiff_t)((y + band->radius) % band->ring_lines) * band->pitch;
}

static void load_line(const struct key_band *band, int y)
{
    struct view src = band->task->src[0];
    struct rect wanted = rect_grow(band->rect, band->radius, band->radius);
    struct rect held = rect_intersect(wanted, shape_rect(src.at.shape));
    ptrdiff_t step = pixel_bytes(src.at.shape), bytes = held.width * step;
    u8 *line = line_of(band, y), *first = line + (held.x - wanted.x) * step;
    const u8 *in = view_at(src, held.x, clamp_int(y, held.y, held.y + held.height - 1));
    if (src.at.shape.type == SAMPLE_F32) {
        for (int i = 0; i < bytes / 4; i++)
            store_level(first, i, SAMPLE_F32,
                        key_of_level(load_level(in, i, SAMPLE_F32), SAMPLE_F32));
    } else {
        memcpy(first, in, bytes);
    }
    for (u8 *pixel = line; pixel < first; pixel += step)
        memcpy(pixel, first, step);
    for (u8 *pixel = first + bytes; pixel < line + wanted.width * step; pixel += step)
        memcpy(pixel, first + bytes - step, step);
}

void band_load(struct key_band *band, int y, const u8 **lines)
{
    int top = y - band->radius;
    for (; band->next < top + band->ring_lines; band->next++)
        load_line(band, band->next);
    for (int i = 0; i < band->ring_lines; i++)
        lines[i] = line_of(band, top + i);
}

void band_store(const struct key_band *band, int y, const u8 *keys)
{
    u8 *out = view_at(band->task->dst, band->rect.x, y);
    if (band->task->dst.at.shape.type != SAMPLE_F32) {
        memcpy(out, keys, band->bytes);
        return;
    }
    for (int i = 0, count = band->bytes / 4; i < count; i++)
        store_level(out, i, SAMPLE_F32, level_of_key(load_level(keys, i, SAMPLE_F32), SAMPLE_F32));
}
