#include "kernels/cpu/ycbcr.h"

#define SPAN 256

/* One plane's samples for a span of pixels, with room to begin and end on a whole chroma sample. */
typedef u16 span_samples[SPAN + 2];

K_FN void spread(u16 *restrict to, const u8 *restrict row, i32 type, i32 shift, i32 count)
{
    for (i32 i = 0; i < count; i++)
        for (i32 copy = 0; copy <= shift; copy++)
            to[(i << shift) + copy] = type == SAMPLE_U8 ? row[i] : ((const u16 *)row)[i];
}

/* Returns where in `to` the sample of pixel (x, y) lies. */
static const u16 *load_span(u16 *to, const struct ycbcr_plane *plane, i32 x, i32 y, i32 pixels)
{
    i32 shift = plane->x_shift, first = x >> shift, count = ((x + pixels - 1) >> shift) - first + 1;
    const u8 *row = plane->samples + (i64)(y >> plane->y_shift) * plane->stride +
                    (i64)first * sample_bytes(plane->type);
    if (plane->type == SAMPLE_U8 && shift)
        spread(to, row, SAMPLE_U8, 1, count);
    else if (plane->type == SAMPLE_U8)
        spread(to, row, SAMPLE_U8, 0, count);
    else if (shift)
        spread(to, row, SAMPLE_U16, 1, count);
    else
        spread(to, row, SAMPLE_U16, 0, count);
    return to + (x & shift);
}

K_FN void store_span(u8 *restrict to, i32 type, i32 channels, struct ycbcr_matrix matrix,
                     const u16 *const samples[3], i32 count)
{
    const u16 *y = samples[0], *cb = samples[1], *cr = samples[2];
    i32 colors = has_color(channels) ? 3 : 1;
    for (i32 i = 0; i < count; i++) {
        for (i32 c = 0; c < colors; c++) {
            i32 level = ycbcr_level(&matrix, c, type, y[i], cb[i], cr[i]);
            if (type == SAMPLE_U8)
                to[i * channels + c] = (u8)level;
            else
                ((u16 *)to)[i * channels + c] = (u16)level;
        }
    }
}

void TIERED(ycbcr_convert)(struct view picture, struct rect rect, const struct ycbcr_frame *frame,
                           i32 x, i32 y)
{
    i32 type = picture.at.shape.type, channels = picture.at.shape.channels;
    span_samples spans[3] = {{0}};
    const u16 *samples[3] = {spans[0], spans[1], spans[2]};
    for (i32 row = 0; row < rect.height; row++) {
        for (i32 column = 0; column < rect.width; column += SPAN) {
            i32 count = min_int(SPAN, rect.width - column);
            for (i32 i = 0; i < (has_color(channels) ? 3 : 1); i++)
                samples[i] = load_span(spans[i], &frame->planes[i], x + column, y + row, count);
            u8 *to = view_at(picture, rect.x + column, rect.y + row);
            if (channels == 3 && type == SAMPLE_U8)
                store_span(to, SAMPLE_U8, 3, frame->matrix, samples, count);
            else if (channels == 3)
                store_span(to, SAMPLE_U16, 3, frame->matrix, samples, count);
            else
                store_span(to, type, channels, frame->matrix, samples, count);
        }
    }
}
