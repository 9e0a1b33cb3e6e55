#include "compute/codecs/png/rows.h"

#include "compute/base/inlined.h"
#include "compute/codecs/png/format.h"
#include "compute/codecs/png/inflate.h"
#include "compute/codecs/png/unfilter.h"
#include "compute/codecs/support.h"

#define BAND_BYTES (256 * KIB) /* Inflated rows are unfiltered while they are in the L2 cache. */

struct scratch {
    struct png_inflater inflater;
    uint8_t lines[]; /* The one above a band, then the band's. */
};

static int band_rows(struct shape shape)
{
    size_t rows = round_up(BAND_BYTES / shape_row_bytes(shape) + 1, UNFILTER_ROWS);
    return min_int((int)rows, shape.height);
}

size_t png_rows_working_bytes(struct shape shape)
{
    return sizeof(struct scratch) + (size_t)(1 + band_rows(shape)) * (1 + shape_row_bytes(shape));
}

INLINED void look_up(uint8_t *restrict to, const uint8_t *indices, const struct png_rows *rows,
                     struct shape shape, unsigned bits)
{
    size_t x = 0, step = (size_t)shape.channels, size = shape_row_bytes(shape);
    for (size_t at = 0; at < size; at += step, x++) {
        unsigned index = indices[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1u << bits) - 1);
        if (at + 4 <= size) /* One move, whose surplus the next pixels overwrite. */
            memcpy(to + at, rows->colors[index], 4);
        else
            memcpy(to + at, rows->colors[index], step);
    }
}

static void store_row(uint8_t *restrict to, const uint8_t *row, const struct png_rows *rows,
                      struct shape shape)
{
    size_t size = shape_row_bytes(shape);
    if (rows->index_bits == 8)
        look_up(to, row, rows, shape, 8);
    else if (rows->index_bits > 0)
        look_up(to, row, rows, shape, (unsigned)rows->index_bits);
    else if (shape.type == SAMPLE_U8)
        memcpy(to, row, size);
    else
        for (size_t i = 0; i < size; i += 2)
            store_be16(to + i, load_le16(row + i));
}

static bool check_filters(const uint8_t *lines, size_t line_size, int count, struct error *err)
{
    for (int i = 0; i < count; i++)
        if (lines[(size_t)i * line_size] > FILTER_PAETH)
            return fail_damaged(err, "PNG", "a row has an unknown filter");
    return true;
}

static bool read_bands(const struct codec_env *env, const struct png_rows *rows,
                       const struct image *image, struct scratch *scratch, struct error *err)
{
    struct shape shape = image->shape;
    int pixel_bits = rows->index_bits ? rows->index_bits : 8 * pixel_bytes(shape);
    size_t line_size = 1 + (size_t)divide_up(shape.width * pixel_bits, 8);
    uint8_t *above = memset(scratch->lines, 0, line_size), *band = above + line_size;

    struct png_inflater *inflater = &scratch->inflater;
    if (!png_inflate_start(inflater, rows->chunks, line_size * (size_t)shape.height, env->deadline,
                           err))
        return false;
    for (int top = 0; top < shape.height; top += band_rows(shape)) {
        int count = min_int(band_rows(shape), shape.height - top);
        if (!png_inflate(inflater, band, (size_t)count * line_size, err) ||
            !check_filters(band, line_size, count, err))
            return false;
        png_unfilter(band, line_size, count, (size_t)divide_up(pixel_bits, 8));
        for (int i = 0; i < count; i++)
            store_row(image_at(image, 0, top + i), band + (size_t)i * line_size + 1, rows, shape);
        memcpy(above, band + (size_t)(count - 1) * line_size, line_size);
    }
    return png_inflate_finish(inflater, err);
}

bool png_read_rows_fast(const struct codec_env *env, const struct png_rows *rows,
                        const struct image *image, struct error *err)
{
    struct buffer *work = buffer_new(env->pool, png_rows_working_bytes(image->shape), err);
    bool ok = work && read_bands(env, rows, image, (struct scratch *)work->data, err);
    buffer_release(work);
    return ok;
}
