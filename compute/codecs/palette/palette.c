#include "compute/codecs/palette/palette.h"

#include <stdlib.h>

#include "compute/base/inlined.h"
#include "compute/codecs/support.h"

#define RUN_PIXELS 256

INLINED void load_row(rgba *restrict to, const uint8_t *row, size_t width, size_t channels,
                      bool wide)
{
    for (size_t x = 0; x < width; x++) {
        uint32_t level[4] = {[3] = UINT8_MAX};
        for (size_t c = 0; c < channels; c++) {
            size_t i = x * channels + c;
            level[c] = wide ? scale_sample(load_le16(row + 2 * i), UINT16_MAX, SAMPLE_U8) : row[i];
        }
        to[x] = channels < 3 ? level[0] * 0x010101 | level[channels == 2 ? 1 : 3] << 24
                             : level[0] | level[1] << 8 | level[2] << 16 | level[3] << 24;
    }
}

void rgba_load(rgba *restrict to, const struct image *image, int x, int y, int count)
{
    const uint8_t *row = image_at(image, x, y);
    size_t width = (size_t)count, channels = (size_t)image->shape.channels;
    if (image->shape.type == SAMPLE_U16)
        load_row(to, row, width, channels, true);
    else if (channels == 1)
        load_row(to, row, width, 1, false);
    else if (channels == 2)
        load_row(to, row, width, 2, false);
    else if (channels == 3)
        load_row(to, row, width, 3, false);
    else
        memcpy(to, row, sizeof *to * width);
}

bool palette_add(struct palette *palette, rgba color, int limit)
{
    uint32_t slot = palette_slot(palette, color);
    if (palette->slots[slot])
        return true;
    if (palette->count == limit)
        return false;
    palette->colors[palette->count++] = color;
    palette->slots[slot] = (uint16_t)palette->count;
    return true;
}

static uint64_t rank_of(rgba color)
{
    int brightness =
        2 * rgba_channel(color, 0) + 5 * rgba_channel(color, 1) + rgba_channel(color, 2);
    return (uint64_t)rgba_alpha(color) << 48 | (uint64_t)brightness << 32 | color;
}

static int compare_colors(const void *a, const void *b)
{
    uint64_t first = rank_of(*(const rgba *)a), second = rank_of(*(const rgba *)b);
    return (first > second) - (first < second);
}

void palette_sort(struct palette *palette)
{
    qsort(palette->colors, (size_t)palette->count, sizeof(rgba), compare_colors);
    memset(palette->slots, 0, sizeof palette->slots);
    for (int i = 0; i < palette->count; i++)
        palette->slots[palette_slot(palette, palette->colors[i])] = (uint16_t)(i + 1);
}

static bool add_row(struct palette *palette, const struct image *image, int y, int limit)
{
    for (int x = 0; x < image->shape.width; x += RUN_PIXELS) {
        rgba run[RUN_PIXELS];
        int count = min_int(RUN_PIXELS, image->shape.width - x);
        rgba_load(run, image, x, y, count);
        for (int i = 0; i < count; i++)
            if (!palette_add(palette, run[i], limit))
                return false;
    }
    return true;
}

bool palette_of_image(const struct codec_env *env, const struct image *image, int limit,
                      struct palette *palette, struct error *err)
{
    *palette = (struct palette){0};
    for (int y = 0; y < image->shape.height; y++) {
        if (y % rows_per_piece(image->shape) == 0 && !deadline_check(env->deadline, err))
            return false;
        if (!add_row(palette, image, y, limit)) {
            palette->count = 0;
            break;
        }
    }
    palette_sort(palette);
    return true;
}

struct lookup {
    const struct image *image, *indices;
    const struct palette *palette;
};

static bool look_up_row(const void *context, int y, struct error *err)
{
    const struct lookup *self = context;
    uint8_t *indices = image_at(self->indices, 0, y);
    for (int x = 0; x < self->image->shape.width; x += RUN_PIXELS) {
        rgba run[RUN_PIXELS];
        int count = min_int(RUN_PIXELS, self->image->shape.width - x);
        rgba_load(run, self->image, x, y, count);
        for (int i = 0; i < count; i++)
            indices[x + i] = (uint8_t)palette_find(self->palette, run[i]);
    }
    return true;
}

bool palette_look_up(const struct codec_env *env, const struct image *image,
                     const struct palette *palette, struct image *indices, struct error *err)
{
    struct lookup lookup = {image, indices, palette};
    return image_new(indices, env->pool, shape_of_indices(image->shape), err) &&
           keep_image_if(for_each_row(env, image->shape, look_up_row, &lookup, err), indices);
}
