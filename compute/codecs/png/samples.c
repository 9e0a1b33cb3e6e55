#include "compute/codecs/png/samples.h"

#include "compute/codecs/palette/dither.h"
#include "compute/codecs/palette/quantize.h"
#include "compute/codecs/support.h"

enum { TYPE_GREY = 0, TYPE_RGB = 2, TYPE_PALETTE = 3, TYPE_HAS_ALPHA = 4 };

static int direct_type(int channels)
{
    return (has_color(channels) ? TYPE_RGB : TYPE_GREY) |
           (has_alpha(channels) ? TYPE_HAS_ALPHA : 0);
}

bool png_samples_may_shrink(struct shape shape, const struct encode_options *options)
{
    return options->colors || (shape.type == SAMPLE_U8 &&
                               (options->input_was_indexed || options->effort == EFFORT_MAX));
}

struct encode_cost png_samples_cost(struct shape shape, const struct encode_options *options)
{
    if (!png_samples_may_shrink(shape, options))
        return (struct encode_cost){0};
    size_t pixels = (size_t)shape.width * (size_t)shape.height;
    /* The indices, and the rows that are made of them. */
    size_t bytes = 3 * pixels;
    if (!options->colors)
        return (struct encode_cost){5e-9 * (double)pixels, bytes};
    return (struct encode_cost){0.01 + 70e-9 * (double)pixels, bytes +
                                                                   quantize_working_bytes(shape) +
                                                                   dither_working_bytes(shape)};
}

static int bits_for_indices(const struct palette *palette)
{
    int bits = 1;
    while (palette->count > 1 << bits)
        bits *= 2;
    return bits;
}

/* The least depth whose levels include all of a grey palette's. */
static int bits_for_greys(const struct palette *palette)
{
    int bits = 1;
    for (int i = 0; i < palette->count; i++)
        while (rgba_channel(palette->colors[i], 0) % (UINT8_MAX / ((1 << bits) - 1)))
            bits *= 2;
    return bits;
}

struct recoding {
    const struct image *indices, *rows;
    int bits;                   /* Of a pixel: 1 to 8, or 16 for grey and alpha. */
    uint16_t codes[MAX_COLORS]; /* For each index. */
};

static bool recode_row(const void *context, int y, struct error *err)
{
    const struct recoding *self = context;
    const uint8_t *indices = image_at(self->indices, 0, y);
    uint8_t *to = image_at(self->rows, 0, y);
    uint32_t pending = 0;
    int held = 0;
    for (int x = 0; x < self->indices->shape.width; x++) {
        pending = pending << self->bits | self->codes[indices[x]];
        for (held += self->bits; held >= 8; held -= 8)
            *to++ = (uint8_t)(pending >> (held - 8));
    }
    if (held)
        *to = (uint8_t)(pending << (8 - held));
    return true;
}

/* Packs the indices, or for a grey file the colours that they stand for. */
static bool recode(const struct codec_env *env, const struct image *indices,
                   struct png_samples *samples, struct error *err)
{
    int channels = samples->color_type & TYPE_HAS_ALPHA ? 2 : 1;
    struct recoding recoding = {indices, &samples->rows, samples->bits * channels};
    for (int i = 0; i < samples->palette.count; i++) {
        rgba color = samples->palette.colors[i];
        int grey = rgba_channel(color, 0) >> (8 - samples->bits);
        int code = channels == 2 ? grey << 8 | rgba_alpha(color) : grey;
        recoding.codes[i] = (uint16_t)(samples->color_type == TYPE_PALETTE ? i : code);
    }
    struct shape shape = {divide_up(indices->shape.width * samples->bits, 8), indices->shape.height,
                          channels, SAMPLE_U8};
    return image_new(&samples->rows, env->pool, shape, err) &&
           keep_image_if(for_each_row(env, indices->shape, recode_row, &recoding, err),
                         &samples->rows);
}

/* Chooses how to store a picture of the palette's colours. */
static void choose_type(struct png_samples *samples, int channels,
                        const struct encode_options *options)
{
    const struct palette *palette = &samples->palette;
    int index_bits = bits_for_indices(palette);
    int grey_bits = channels == 1 ? bits_for_greys(palette) : 8;
    /* A file with a palette cannot have a grey profile. */
    bool must_be_grey = !has_color(channels) && options->profile.size;
    if (must_be_grey || (channels == 1 && !options->colors && grey_bits <= index_bits)) {
        samples->bits = grey_bits;
        return;
    }
    samples->bits = index_bits;
    samples->color_type = TYPE_PALETTE;
    /* Even if all its colours are opaque, a picture with alpha is read back as one. */
    samples->alpha_count = has_alpha(channels);
    for (int i = 0; i < palette->count; i++)
        if (rgba_alpha(palette->colors[i]) < UINT8_MAX)
            samples->alpha_count = i + 1;
}

/* The palette is left empty, and no indices are made, if the image keeps its own samples. */
static bool make_indices(const struct codec_env *env, const struct image *image,
                         const struct encode_options *options, struct palette *palette,
                         struct image *indices, struct error *err)
{
    if (!png_samples_may_shrink(image->shape, options))
        return true;
    if (!palette_of_image(env, image, options->colors ? options->colors : MAX_COLORS, palette, err))
        return false;
    if (palette->count)
        return palette_look_up(env, image, palette, indices, err);
    return !options->colors || (palette_quantize(env, image, options->colors, palette, err) &&
                                palette_dither(env, image, palette, indices, err));
}

bool png_samples_of_image(const struct codec_env *env, const struct image *image,
                          const struct encode_options *options, struct png_samples *samples,
                          struct error *err)
{
    struct shape shape = image->shape;
    *samples = (struct png_samples){.bits = 8 * sample_bytes(shape.type),
                                    .color_type = direct_type(shape.channels)};
    struct image indices = {0};
    if (!make_indices(env, image, options, &samples->palette, &indices, err))
        return false;
    if (samples->palette.count == 0) {
        samples->rows = image_retain(image);
        return true;
    }
    choose_type(samples, shape.channels, options);
    bool ok = recode(env, &indices, samples, err);
    image_release(&indices);
    if (samples->color_type != TYPE_PALETTE)
        samples->palette = (struct palette){0};
    return ok;
}
