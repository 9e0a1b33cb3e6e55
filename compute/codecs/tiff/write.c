/* Strips, deflated after a predictor, which every current reader takes. */
#include "compute/codecs/tiff/metadata.h"

#define STRIP_BYTES (256 * KIB)
#define BIG_TIFF_FROM (3 * GIB)     /* Plain TIFF has 32-bit offsets. */
#define MATCH_CACHE_BYTES (9 * MIB) /* What libdeflate takes for level 9. */

static bool write_tags(TIFF *tiff, struct shape shape, int strip_rows,
                       const struct encode_options *options)
{
    bool real = shape.type == SAMPLE_F32;
    const struct {
        uint32_t tag;
        int value;
    } tags[] = {
        {TIFFTAG_IMAGEWIDTH, shape.width},
        {TIFFTAG_IMAGELENGTH, shape.height},
        {TIFFTAG_SAMPLESPERPIXEL, shape.channels},
        {TIFFTAG_BITSPERSAMPLE, 8 * sample_bytes(shape.type)},
        {TIFFTAG_SAMPLEFORMAT, real ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT},
        {TIFFTAG_PHOTOMETRIC, has_color(shape.channels) ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_ROWSPERSTRIP, strip_rows},
        {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE},
        {TIFFTAG_ZIPQUALITY, options->effort == EFFORT_MAX ? 9 : 1},
        {TIFFTAG_PREDICTOR, real ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL},
    };
    for (int i = 0; i < COUNT_OF(tags); i++)
        if (!TIFFSetField(tiff, tags[i].tag, tags[i].value))
            return false;
    int extras = shape.channels - (has_color(shape.channels) ? 3 : 1);
    const uint16_t kinds[MAX_CHANNELS] = {options->all_bands ? EXTRASAMPLE_UNSPECIFIED
                                                             : EXTRASAMPLE_UNASSALPHA};
    return !extras || TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extras, kinds);
}

/* Through a copy, since libtiff wants packed rows and may change them. */
static bool write_strips(const struct codec_env *env, struct tiff_stream *stream,
                         const struct image *image, int strip_rows)
{
    size_t row_bytes = shape_row_bytes(image->shape);
    struct buffer *strip = buffer_new(env->pool, row_bytes * (size_t)strip_rows, stream->err);
    bool ok = strip != NULL;
    for (int top = 0; ok && top < image->shape.height; top += strip_rows) {
        int rows = min_int(strip_rows, image->shape.height - top);
        copy_rows(strip->data, row_bytes, image_at(image, 0, top), image->stride, row_bytes, rows);
        tmsize_t written = TIFFWriteEncodedStrip(stream->tiff, (uint32_t)(top / strip_rows),
                                                 strip->data, (tmsize_t)row_bytes * rows);
        ok = tiff_check(stream, written > 0) && deadline_check(env->deadline, stream->err);
    }
    buffer_release(strip);
    return ok;
}

bool tiff_file_encode(const struct codec_env *env, const struct image *image,
                      const struct encode_options *options, struct file *file, struct error *err)
{
    struct shape shape = image->shape;
    size_t size = shape_bytes(shape);
    struct tiff_stream stream = {.err = err};
    stream.output = buffer_new(env->pool, size + size / 64 + options->profile.size + KIB, err);
    if (!stream.output)
        return false;
    stream.output->size = 0;
    int strip_rows = clamp_int((int)(STRIP_BYTES / shape_row_bytes(shape)), 1, shape.height);
    bool ok = tiff_open(&stream, size >= BIG_TIFF_FROM ? "w8" : "w") &&
              tiff_check(&stream, write_tags(stream.tiff, shape, strip_rows, options)) &&
              tiff_write_metadata(&stream, options) &&
              write_strips(env, &stream, image, strip_rows) &&
              tiff_check(&stream, TIFFFlush(stream.tiff));
    tiff_close(&stream);
    return keep_file_if(ok, stream.output, file);
}

struct encode_cost tiff_encode_cost(struct shape shape, const struct encode_options *options)
{
    bool is_max = options->effort == EFFORT_MAX;
    struct encode_cost cost = cost_by_bytes(shape, is_max ? 130 : 8, 1.4);
    cost.bytes += is_max ? MATCH_CACHE_BYTES : 0;
    return cost;
}
