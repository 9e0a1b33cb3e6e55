/* Two stages: gather the samples from strips or tiles, then give them their meaning, row by row. */
#include <math.h>

#include "compute/codecs/exif.h"
#include "compute/codecs/tiff/lab.h"
#include "compute/codecs/tiff/layout.h"
#include "compute/codecs/tiff/metadata.h"
#include "compute/color/cmyk.h"

/* libtiff cannot be stopped inside a block, so a larger strip is read row by row. */
#define MAX_WHOLE_STRIP_BYTES (4 * MIB)
#define ROWS_BETWEEN_CHECKS 16
#define LAB_PIXEL_NS 60

static bool describe(const struct codec_env *env, const struct tiff_stream *stream,
                     const struct tiff_layout *layout, struct image_header *header)
{
    struct shape shape = header->shape = layout->shape;
    header->orientation = layout->orientation;
    header->frames = layout->pages;
    header->is_indexed = layout->model == MODEL_PALETTE || layout->bits < 8;
    header->holds_integers = shape.type == SAMPLE_F32 && layout->number.kind != 'f';
    header->working_bytes = layout->working_bytes;
    header->samples = tiff_find_bare_samples(stream->tiff, layout);
    double byte_ns = !header->samples.offset ? 4 : shape.type == SAMPLE_U8 ? 0 : 0.1;
    header->decode_seconds = 1e-9 * byte_ns * (double)shape_bytes(layout->stored);
    header->warnings = (unsigned)(layout->pages > 1) << WARNING_PAGES_DROPPED |
                       (unsigned)layout->drops_bands << WARNING_BANDS_DROPPED |
                       (unsigned)stream->is_short << WARNING_INCOMPLETE;
    if (!tiff_read_metadata(env, layout->directory, header, stream->err))
        return false;
    if (tiff_is_lab(layout))
        header->decode_seconds += 1e-9 * LAB_PIXEL_NS * shape.width * shape.height;
    /* Lab and inks become sRGB. */
    return tiff_is_lab(layout) || layout->model == MODEL_INK ||
           (image_header_set_profile(env, header, layout->profile, stream->err) &&
            exif_read_color_space(env, layout->directory, header, stream->err));
}

bool tiff_file_header(const struct codec_env *env, struct file file, struct image_header *header,
                      struct error *err)
{
    struct tiff_stream stream = {err, file.bytes};
    struct tiff_layout layout;
    bool ok = tiff_open(&stream, "r") && tiff_read_layout(env, &stream, &layout) &&
              describe(env, &stream, &layout, header);
    tiff_close(&stream);
    return ok;
}

struct reading {
    const struct codec_env *env;
    struct tiff_stream stream;
    struct tiff_layout layout;
    struct image stored; /* The same pixels as `image`, unless a palette or inks lie between. */
    const struct image *image;
    uint8_t palette[256][3];
    struct cmyk *cmyk;
};

static double load_sample(const struct tiff_layout *layout, const uint8_t *row, size_t index)
{
    if (layout->bits % 8 == 0)
        return load_number(layout->number, row + index * (size_t)layout->number.bytes);
    uint32_t value = load_bits(row, index, layout->bits);
    return layout->model == MODEL_PALETTE
               ? value
               : scale_sample(value, (1u << layout->bits) - 1, layout->stored.type);
}

/* `part` is one row high. */
static bool gather_row(const struct reading *reading, const uint8_t *from, struct rect part,
                       int plane)
{
    if (part.y % ROWS_BETWEEN_CHECKS == 0 &&
        !deadline_check(reading->env->deadline, reading->stream.err))
        return false;
    const struct tiff_layout *layout = &reading->layout;
    int channels = layout->stored.channels, type = layout->stored.type;
    uint8_t *to = image_at(&reading->stored, part.x, part.y);
    if (tiff_has_plain_rows(layout)) {
        if (to != from)
            memcpy(to, from, shape_row_bytes(shape_of_part(layout->stored, part)));
        return true;
    }
    for (int x = 0; x < part.width; x++) {
        for (int c = 0; c < min_int(layout->block_samples, channels); c++) {
            int source = x * layout->block_samples + c, target = x * channels + plane + c;
            double value = load_sample(layout, from, (size_t)source);
            if (type == SAMPLE_F32 && !check_exact(layout->number, value, part.x + x, part.y,
                                                   plane + c, reading->stream.err))
                return false;
            set_sample(to, type, (size_t)target, value);
        }
    }
    return true;
}

/* Such strips are rows of `stored` as they are, so libtiff writes them there. */
static bool reads_in_place(const struct tiff_layout *layout)
{
    return !layout->tiled && tiff_has_plain_rows(layout);
}

/* Where libtiff is to put so many rows: zeros, since not every decoder writes all it reports. */
static uint8_t *room_for(const struct reading *reading, uint8_t *block, int y, int rows)
{
    bool in_place = reads_in_place(&reading->layout);
    uint8_t *room = in_place ? image_at(&reading->stored, 0, y) : block;
    if (!in_place || !reading->stored.buffer->is_blank)
        memset(room, 0, reading->layout.block_row_bytes * (size_t)rows);
    return room;
}

/* Its data may be whole although its length in the file is not. */
static bool read_overlong_block(struct reading *reading, uint32_t index, struct bytes data,
                                uint8_t *block, size_t size)
{
    struct tiff_stream *stream = &reading->stream;
    struct buffer *copy = buffer_copy(reading->env->pool, data, stream->err); /* libtiff writes. */
    stream->is_short = true;
    bool ok = copy && tiff_check(stream, TIFFReadFromUserBuffer(stream->tiff, index, copy->data,
                                                                (tmsize_t)data.size, block,
                                                                (tmsize_t)size));
    buffer_release(copy);
    return ok;
}

/* A block that the file leaves out, as GDAL does with empty ones, stays zero. */
static bool read_block(struct reading *reading, uint32_t index, uint8_t *block, int rows)
{
    const struct tiff_layout *layout = &reading->layout;
    TIFF *tiff = reading->stream.tiff;
    size_t size = layout->tiled ? layout->block_bytes : layout->block_row_bytes * (size_t)rows;
    size_t length = TIFFGetStrileByteCount(tiff, index);
    struct bytes data = bytes_from(reading->stream.input, TIFFGetStrileOffset(tiff, index));
    if (length == 0)
        return true;
    if (length > data.size)
        return read_overlong_block(reading, index, data, block, size);
    tmsize_t read = (layout->tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, block,
                                                                                 (tmsize_t)size);
    return tiff_check(&reading->stream, read >= (tmsize_t)layout->block_row_bytes * rows);
}

static bool gather_block(struct reading *reading, uint8_t *block, int x, int y, int plane)
{
    const struct tiff_layout *layout = &reading->layout;
    TIFF *tiff = reading->stream.tiff;
    struct rect part = rect_intersect(make_rect(x, y, layout->block_width, layout->block_height),
                                      shape_rect(layout->shape));
    uint32_t index = layout->tiled
                         ? TIFFComputeTile(tiff, (uint32_t)x, (uint32_t)y, 0, (uint16_t)plane)
                         : TIFFComputeStrip(tiff, (uint32_t)y, (uint16_t)plane);
    block = room_for(reading, block, y, layout->tiled ? layout->block_height : part.height);
    if (!read_block(reading, index, block, part.height))
        return false;
    for (int i = 0; i < part.height; i++)
        if (!gather_row(reading, block + (size_t)i * layout->block_row_bytes,
                        make_rect(x, y + i, part.width, 1), plane))
            return false;
    return true;
}

static bool reads_by_rows(const struct reading *reading)
{
    /* The other decoders unpack only whole strips. */
    static const uint16_t streaming[] = {
        COMPRESSION_NONE,          COMPRESSION_LZW,       COMPRESSION_PACKBITS, COMPRESSION_DEFLATE,
        COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LZMA,      COMPRESSION_ZSTD,     COMPRESSION_JPEG,
        COMPRESSION_CCITTFAX3,     COMPRESSION_CCITTFAX4, COMPRESSION_CCITTRLE,
    };
    uint16_t compression = 0;
    TIFFGetFieldDefaulted(reading->stream.tiff, TIFFTAG_COMPRESSION, &compression);
    for (int i = 0; i < COUNT_OF(streaming); i++)
        if (compression == streaming[i])
            return !reading->layout.tiled && !reading->layout.has_odd_blocks &&
                   reading->layout.block_bytes > MAX_WHOLE_STRIP_BYTES;
    return false;
}

static bool gather_scanline(struct reading *reading, uint8_t *row, int y, int plane)
{
    const struct tiff_layout *layout = &reading->layout;
    TIFF *tiff = reading->stream.tiff;
    row = room_for(reading, row, y, 1);
    return tiff_check(&reading->stream,
                      TIFFScanlineSize(tiff) == (tmsize_t)layout->block_row_bytes &&
                          TIFFReadScanline(tiff, row, (uint32_t)y, (uint16_t)plane) > 0) &&
           gather_row(reading, row, make_rect(0, y, layout->shape.width, 1), plane);
}

static bool gather(struct reading *reading)
{
    const struct tiff_layout *layout = &reading->layout;
    bool by_rows = reads_by_rows(reading);
    struct buffer *block =
        buffer_new(reading->env->pool, by_rows ? layout->block_row_bytes : layout->block_bytes,
                   reading->stream.err);
    bool ok = block != NULL;
    for (int plane = 0; plane < (layout->planar ? layout->stored.channels : 1); plane++)
        for (int y = 0; ok && y < layout->shape.height; y += by_rows ? 1 : layout->block_height)
            for (int x = 0; ok && x < layout->shape.width; x += layout->block_width)
                ok = by_rows ? gather_scanline(reading, block->data, y, plane)
                             : gather_block(reading, block->data, x, y, plane);
    buffer_release(block);
    return ok;
}

/* Divides by alpha where it was multiplied in, and turns darkness into light. */
static void straighten_row(const struct tiff_layout *layout, uint8_t *row)
{
    int type = layout->stored.type;
    size_t channels = (size_t)layout->stored.channels;
    double full = type == SAMPLE_U8 ? UINT8_MAX : type == SAMPLE_U16 ? UINT16_MAX : 1;
    for (size_t at = 0; at < (size_t)layout->stored.width * channels; at += channels) {
        double alpha = layout->premultiplied ? get_sample(row, type, at + channels - 1) : full;
        for (size_t c = 0; c < channels - layout->alpha; c++) {
            double value = get_sample(row, type, at + c);
            if (alpha > 0 && alpha < full)
                value =
                    type == SAMPLE_F32 ? value / alpha : fmin(round(value * full / alpha), full);
            set_sample(row, type, at + c, layout->model == MODEL_DARK ? full - value : value);
        }
    }
}

static bool interpret_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct reading *reading = context;
    const struct tiff_layout *layout = &reading->layout;
    uint8_t *from = image_at(&reading->stored, 0, y), *to = image_at(reading->image, 0, y);
    if (layout->model == MODEL_PALETTE) {
        for (int x = 0; x < layout->shape.width; x++) {
            to = store_bytes(to, (struct bytes){reading->palette[*from++], 3});
            if (layout->alpha)
                *to++ = *from++;
        }
        return true;
    }
    if (layout->premultiplied || layout->model == MODEL_DARK)
        straighten_row(layout, from);
    if (tiff_is_lab(layout))
        tiff_lab_to_srgb(to, layout->shape, layout->model == MODEL_ICC_LAB);
    if (layout->model == MODEL_INK)
        cmyk_to_srgb(reading->cmyk, from, to, layout->shape.width);
    return true;
}

/* Entries have 16 bits, but some old programs fill only the low 8. */
static bool read_palette(struct reading *reading)
{
    uint16_t *maps[3];
    if (!TIFFGetField(reading->stream.tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]))
        return fail_damaged(reading->stream.err, "TIFF", "its palette is missing");
    int count = 1 << reading->layout.bits, all_bits = 0;
    for (int i = 0; i < count; i++)
        all_bits |= maps[0][i] | maps[1][i] | maps[2][i];
    for (int i = 0; i < count; i++)
        for (int c = 0; c < 3; c++)
            reading->palette[i][c] = (uint8_t)(maps[c][i] >> (all_bits > UINT8_MAX ? 8 : 0));
    return true;
}

static bool prepare(struct reading *reading)
{
    const struct tiff_layout *layout = &reading->layout;
    struct error *err = reading->stream.err;
    if (layout->model != MODEL_PALETTE && layout->model != MODEL_INK) {
        reading->stored = image_retain(reading->image);
        return true;
    }
    if (!image_new(&reading->stored, reading->env->pool, layout->stored, err))
        return false;
    if (layout->model == MODEL_PALETTE)
        return read_palette(reading);
    reading->cmyk =
        cmyk_new(layout->profile, (enum sample_type)layout->stored.type, layout->alpha, err);
    return reading->cmyk != NULL;
}

/* Asking for the file's own orientation leaves the rows as they lie. */
static bool render(struct reading *reading)
{
    const struct image *image = reading->image;
    size_t pixels = (size_t)image->shape.width * (size_t)image->shape.height;
    struct buffer *rgba = buffer_new(reading->env->pool, 4 * pixels, reading->stream.err);
    if (!rgba)
        return false;
    memset(rgba->data, 0, rgba->size);
    bool ok =
        tiff_check(&reading->stream,
                   TIFFReadRGBAImageOriented(reading->stream.tiff, (uint32_t)image->shape.width,
                                             (uint32_t)image->shape.height, (uint32_t *)rgba->data,
                                             reading->layout.orientation, true));
    for (size_t i = 0; ok && i < pixels; i++) {
        memcpy(image->pixels + 3 * i, rgba->data + 4 * i, 3);
        ok = i % MIB != 0 || deadline_check(reading->env->deadline, reading->stream.err);
    }
    buffer_release(rgba);
    return ok;
}

static bool read_pixels(struct reading *reading)
{
    if (reading->layout.model == MODEL_RENDERED)
        return render(reading);
    struct error *err = reading->stream.err;
    return prepare(reading) && gather(reading) &&
           for_each_row(reading->env, reading->layout.shape, interpret_row, reading, err) &&
           check_finite(reading->env, reading->image, err);
}

bool tiff_file_decode(const struct codec_env *env, struct file file,
                      const struct image_header *header, int eighths, struct image *image,
                      struct error *err)
{
    (void)eighths;
    struct reading reading = {env, {err, file.bytes, .deadline = env->deadline}, .image = image};
    bool ok = tiff_open(&reading.stream, "r") &&
              tiff_read_layout(env, &reading.stream, &reading.layout) &&
              image_new(image, env->pool, header->shape, err) &&
              keep_image_if(read_pixels(&reading), image);
    cmyk_free(reading.cmyk);
    image_release(&reading.stored);
    tiff_close(&reading.stream);
    return ok;
}
