#include "compute/codecs/animation/patch.h"

#include "compute/base/inlined.h"
#include "compute/codecs/support.h"

static bool suits(struct shape shape, const struct patch *patch, struct shape canvas)
{
    return shape.width == patch->rect.width && shape.height == patch->rect.height &&
           shape.type == canvas.type && has_color(shape.channels) == has_color(canvas.channels);
}

bool patch_decode_still(const struct codec_env *env, const struct patch_cursor *cursor,
                        const struct patch *patch, struct buffer *still, struct image *image,
                        struct error *err)
{
    const struct codec *codec = cursor->header->codec;
    struct codec_env own = *env;
    own.read = (struct read_options){0};
    struct image_header header = {.codec = codec, .orientation = 1, .frames = 1};
    /* With no profile or metadata in the file, the header holds nothing to release. */
    return codec->read_header(&own, file_of_buffer(still), &header, err) &&
           (suits(header.shape, patch, cursor->header->shape) ||
            fail_damaged(err, "animation", "a frame contradicts its header")) &&
           codec->decode(&own, file_of_buffer(still), &header, 8, image, err);
}

/* The part of a patch that lies on the canvas. */
struct drawing {
    const struct image *pixels, *canvas;
    struct rect rect;
    bool blends;
};

static inline uint32_t sample_at(const uint8_t *pixel, int type, int channel)
{
    return type == SAMPLE_U8 ? pixel[channel] : ((const uint16_t *)pixel)[channel];
}

INLINED void draw_pixels(const struct drawing *self, const uint8_t *from, uint8_t *to, int type,
                         int colors)
{
    bool from_has_alpha = has_alpha(self->pixels->shape.channels);
    bool to_has_alpha = has_alpha(self->canvas->shape.channels);
    size_t size = (size_t)sample_bytes(type);
    size_t from_step = size * (size_t)(colors + from_has_alpha);
    size_t to_step = size * (size_t)(colors + to_has_alpha);
    uint64_t full = type == SAMPLE_U8 ? UINT8_MAX : UINT16_MAX;
    for (int x = 0; x < self->rect.width; x++, from += from_step, to += to_step) {
        uint64_t alpha = from_has_alpha ? sample_at(from, type, colors) : full;
        if (alpha == full || !self->blends) {
            memcpy(to, from, size * (size_t)colors);
        } else if (alpha > 0) {
            uint64_t over = alpha * full;
            uint64_t under = (to_has_alpha ? sample_at(to, type, colors) : full) * (full - alpha);
            uint64_t both = over + under;
            for (int c = 0; c < colors; c++) {
                uint64_t sum = sample_at(from, type, c) * over + sample_at(to, type, c) * under;
                uint64_t mean = (sum + both / 2) / both;
                set_sample(to, type, (size_t)c, (double)mean);
            }
            alpha = (both + full / 2) / full;
        } else {
            continue;
        }
        if (to_has_alpha)
            set_sample(to, type, (size_t)colors, (double)alpha);
    }
}

static bool draw_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct drawing *self = context;
    struct shape shape = self->canvas->shape;
    const uint8_t *from = image_at(self->pixels, 0, y);
    uint8_t *to = image_at(self->canvas, self->rect.x, self->rect.y + y);
    if (!self->blends && self->pixels->shape.channels == shape.channels)
        memcpy(to, from, shape_row_bytes(shape_of_part(shape, self->rect)));
    else if (shape.type == SAMPLE_U8 && has_color(shape.channels))
        draw_pixels(self, from, to, SAMPLE_U8, 3);
    else
        draw_pixels(self, from, to, shape.type, has_color(shape.channels) ? 3 : 1);
    return true;
}

static bool clear_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct drawing *self = context;
    memset(image_at(self->canvas, self->rect.x, self->rect.y + y), 0,
           shape_row_bytes(shape_of_part(self->canvas->shape, self->rect)));
    return true;
}

static bool change_rows(const struct codec_env *env, struct drawing drawing, row_work *work,
                        struct error *err)
{
    struct shape shape = drawing.canvas->shape;
    drawing.rect = rect_intersect(drawing.rect, shape_rect(shape));
    return rect_is_empty(drawing.rect) ||
           for_each_row(env, shape_of_part(shape, drawing.rect), work, &drawing, err);
}

bool patch_draw(const struct codec_env *env, const struct patch *patch, const struct image *pixels,
                const struct image *canvas, struct error *err)
{
    bool blends = patch->blends && has_alpha(pixels->shape.channels);
    return change_rows(env, (struct drawing){pixels, canvas, patch->rect, blends}, draw_row, err);
}

bool patch_clear(const struct codec_env *env, struct rect rect, const struct image *canvas,
                 struct error *err)
{
    return change_rows(env, (struct drawing){.canvas = canvas, .rect = rect}, clear_row, err);
}
