/*
 * libwebp compresses what is lossless, alpha included. Lossy colour comes from vp8/, but for
 * EFFORT_MAX.
 */
#include "compute/codecs/webp/write.h"

#include <webp/encode.h>
#include <webp/mux_types.h>

#include "compute/codecs/support.h"
#include "compute/codecs/vp8/encoder.h"
#include "compute/codecs/webp/riff.h"

#define VP8L_HEADER_BYTES 5
#define MACROBLOCK_SIDE 16

/* libwebp's methods run from 0 to 6, and its lossless levels from 0 to 9. */
#define LOSSY_METHOD 6
static const struct {
    int lossless_level, alpha_method, alpha_effort;
} efforts[] = {
    [EFFORT_NORMAL] = {1, 2, 16},
    /* Level 9 tries every transform in turn, and takes ten times as long. */
    [EFFORT_MAX] = {8, 5, 90},
};

static int on_progress(int percent, const WebPPicture *picture)
{
    (void)percent;
    struct error ignored;
    return deadline_check(picture->user_data, &ignored);
}

static bool explain_failure(const struct codec_env *env, WebPEncodingError code, struct error *err)
{
    if (!deadline_check(env->deadline, err))
        return false;
    if (code == VP8_ENC_ERROR_PARTITION0_OVERFLOW || code == VP8_ENC_ERROR_PARTITION_OVERFLOW)
        return fail(err, ERR_TOO_LARGE,
                    "the picture has more detail than the limit of lossy WebP; lower the quality, "
                    "or choose lossless or another format");
    if (code == VP8_ENC_ERROR_OUT_OF_MEMORY || code == VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY ||
        code == VP8_ENC_ERROR_BAD_WRITE)
        return fail_no_memory(err);
    return fail(err, ERR_INTERNAL, "writing WebP: libwebp's error %d", code);
}

static bool fail_version(struct error *err)
{
    return fail(err, ERR_INTERNAL, "libwebp has another version than rasterd was built for");
}

/* Free it whatever the result. Without `argb` it has Y, U and V planes. */
static bool new_picture(struct shape shape, bool argb, WebPPicture *picture, struct error *err)
{
    if (!WebPPictureInit(picture))
        return fail_version(err);
    picture->use_argb = argb;
    picture->width = shape.width;
    picture->height = shape.height;
    return WebPPictureAlloc(picture) || fail_no_memory(err);
}

/* Writes a file of one chunk. */
static bool compress(const struct codec_env *env, const WebPConfig *config, WebPPicture *picture,
                     WebPMemoryWriter *writer, struct error *err)
{
    picture->writer = WebPMemoryWrite;
    picture->custom_ptr = writer;
    picture->progress_hook = on_progress;
    picture->user_data = (void *)env->deadline;
    return WebPEncode(config, picture) || explain_failure(env, picture->error_code, err);
}

static struct bytes payload_of(const WebPMemoryWriter *writer)
{
    const uint8_t *chunk = writer->mem + RIFF_HEADER_BYTES;
    return (struct bytes){chunk + CHUNK_HEADER_BYTES, load_le32(chunk + 4)};
}

struct import {
    const struct image *image;
    const WebPPicture *picture;
};

static bool import_argb_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct import *import = context;
    struct shape shape = import->image->shape;
    const uint8_t *from = image_at(import->image, 0, y);
    uint32_t *to = import->picture->argb + (ptrdiff_t)y * import->picture->argb_stride;
    for (int x = 0; x < shape.width; x++, from += shape.channels)
        to[x] = (shape.channels == 4 ? from[3] : 255u) << 24 | load_be16(from) << 8 | from[2];
    return true;
}

/* The format keeps alpha as the green of a lossless picture. */
static bool import_alpha_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct import *import = context;
    const uint8_t *from = image_at(import->image, 0, y);
    uint32_t *to = import->picture->argb + (ptrdiff_t)y * import->picture->argb_stride;
    for (ptrdiff_t x = 0; x < import->image->shape.width; x++)
        to[x] = 0xff000000u | (uint32_t)from[4 * x + 3] << 8;
    return true;
}

static bool compress_argb(const struct codec_env *env, const struct image *image,
                          row_work *import_row, WebPConfig config, WebPMemoryWriter *writer,
                          struct error *err)
{
    WebPPicture picture = {0};
    config.lossless = true;
    config.exact = true; /* Keeps the colours under transparent pixels. */
    bool ok = new_picture(image->shape, true, &picture, err) &&
              for_each_row(env, image->shape, import_row, &(struct import){image, &picture}, err) &&
              compress(env, &config, &picture, writer, err);
    WebPPictureFree(&picture);
    return ok;
}

static bool compress_lossless(const struct codec_env *env, const struct image *image,
                              enum effort effort, WebPMemoryWriter *writer, struct error *err)
{
    WebPConfig config;
    if (!WebPConfigInit(&config) ||
        !WebPConfigLosslessPreset(&config, efforts[effort].lossless_level))
        return fail_version(err);
    return compress_argb(env, image, import_argb_row, config, writer, err);
}

/*
 * Makes the payload of an ALPH chunk inside `writer`. Left to libwebp's lossy encoder, alpha would
 * be compressed with no call of the progress hook.
 */
static bool compress_alpha(const struct codec_env *env, const struct image *image,
                           enum effort effort, WebPMemoryWriter *writer, struct bytes *alpha,
                           struct error *err)
{
    WebPConfig config;
    if (!WebPConfigInit(&config))
        return fail_version(err);
    config.method = efforts[effort].alpha_method;
    config.quality = (float)efforts[effort].alpha_effort;
    if (!compress_argb(env, image, import_alpha_row, config, writer, err))
        return false;
    /* One byte, which says lossless and unfiltered, takes the place of the stream's header. */
    *alpha = bytes_from(payload_of(writer), VP8L_HEADER_BYTES - 1);
    writer->mem[alpha->data - writer->mem] = 1;
    return true;
}

/* `top` is on the grid of macroblocks. */
static bool import_yuv_band(const struct image *image, int top, int rows, WebPPicture *picture,
                            struct error *err)
{
    WebPPicture band;
    if (!WebPPictureInit(&band))
        return fail_version(err);
    band.width = image->shape.width;
    band.height = rows;
    band.use_argb = true;
    const uint8_t *from = image_at(image, 0, top);
    if (!(image->shape.channels == 4 ? WebPPictureImportRGBA(&band, from, (int)image->stride)
                                     : WebPPictureImportRGB(&band, from, (int)image->stride)))
        return fail_no_memory(err);
    /* Without this slower conversion, method 6 would make larger files than the normal effort. */
    if (!WebPPictureSharpARGBToYUVA(&band)) {
        WebPPictureFree(&band);
        return fail_no_memory(err);
    }
    WebPCleanupTransparentArea(&band);

    size_t luma = (size_t)picture->y_stride, chroma = (size_t)picture->uv_stride;
    copy_rows(picture->y + top * luma, luma, band.y, (size_t)band.y_stride, luma, rows);
    copy_rows(picture->u + top / 2 * chroma, chroma, band.u, (size_t)band.uv_stride, chroma,
              divide_up(rows, 2));
    copy_rows(picture->v + top / 2 * chroma, chroma, band.v, (size_t)band.uv_stride, chroma,
              divide_up(rows, 2));
    WebPPictureFree(&band);
    return true;
}

/* The colour alone. */
static bool compress_lossy(const struct codec_env *env, const struct image *image, int quality,
                           WebPMemoryWriter *writer, struct error *err)
{
    WebPConfig config;
    if (!WebPConfigInit(&config))
        return fail_version(err);
    /* The sharp conversion looks better, so a little less gives the look of the normal effort. */
    config.quality = 0.975f * (float)quality;
    config.method = LOSSY_METHOD;
    WebPPicture picture = {0};
    struct shape shape = image->shape;
    int rows = (int)round_up((size_t)rows_per_piece(shape), MACROBLOCK_SIDE);
    bool ok = new_picture(shape, false, &picture, err);
    for (int top = 0; ok && top < shape.height; top += rows)
        ok = deadline_check(env->deadline, err) &&
             import_yuv_band(image, top, min_int(rows, shape.height - top), &picture, err);
    ok = ok && compress(env, &config, &picture, writer, err);
    WebPPictureFree(&picture);
    return ok;
}

/* The payloads of a still picture's chunks; an empty one is left out. */
struct chunks {
    struct bytes profile, alpha, lossy, lossless, exif, xmp;
};

static struct chunks chunks_of(const struct encode_options *options)
{
    return (struct chunks){options->profile, .exif = buffer_bytes(options->metadata.exif),
                           .xmp = buffer_bytes(options->metadata.xmp)};
}

/* The flags of the VP8X chunk. */
static uint32_t features_of(const struct chunks *chunks)
{
    /* Bit 28 after a lossless stream's signature says that it uses alpha. */
    bool alpha = chunks->alpha.size ||
                 (chunks->lossless.size && load_le32(chunks->lossless.data + 1) >> 28 & 1);
    return (chunks->profile.size ? ICCP_FLAG : 0) | (alpha ? ALPHA_FLAG : 0) |
           (chunks->exif.size ? EXIF_FLAG : 0) | (chunks->xmp.size ? XMP_FLAG : 0);
}

static bool write_container(struct buffer_pool *pool, struct shape shape,
                            const struct chunks *chunks, struct file *file, struct error *err)
{
    /* The sides have three bytes each, so the second store overwrites the first one's last. */
    uint8_t extension[11];
    store_le32(extension, features_of(chunks));
    store_le32(extension + 4, (uint32_t)shape.width - 1);
    store_le32(extension + 7, (uint32_t)shape.height - 1);
    bool is_extended = chunks->alpha.size || features_of(chunks) & ~(uint32_t)ALPHA_FLAG;
    const struct {
        const char *name;
        struct bytes payload;
    } list[] = {
        {"VP8X", {extension, is_extended ? 10 : 0}},
        {"ICCP", chunks->profile},
        {"ALPH", chunks->alpha},
        {"VP8 ", chunks->lossy},
        {"VP8L", chunks->lossless},
        {"EXIF", chunks->exif},
        {"XMP ", chunks->xmp},
    };

    size_t size = RIFF_HEADER_BYTES;
    for (int i = 0; i < COUNT_OF(list); i++)
        size += list[i].payload.size ? chunk_bytes(list[i].payload.size) : 0;
    struct buffer *out = buffer_new(pool, size, err);
    if (!out)
        return false;
    uint8_t *at = store_le32(store_bytes(out->data, LITERAL("RIFF")), (uint32_t)size - 8);
    at = store_bytes(at, LITERAL("WEBP"));
    for (int i = 0; i < COUNT_OF(list); i++) {
        struct bytes payload = list[i].payload;
        if (!payload.size)
            continue;
        at = store_bytes(at, (struct bytes){(const uint8_t *)list[i].name, 4});
        at = store_bytes(store_le32(at, (uint32_t)payload.size), payload);
        if (payload.size % 2)
            *at++ = 0;
    }
    *file = file_of_buffer(out);
    return true;
}

static bool find_transparency(const struct codec_env *env, const struct image *image, bool *found,
                              struct error *err)
{
    *found = false;
    for (int y = 0; has_alpha(image->shape.channels) && !*found && y < image->shape.height; y++) {
        if (!deadline_check(env->deadline, err))
            return false;
        const uint8_t *row = image_at(image, 0, y);
        uint8_t all = UINT8_MAX;
        for (ptrdiff_t x = 0; x < image->shape.width; x++)
            all &= row[4 * x + 3];
        *found = all != UINT8_MAX;
    }
    return true;
}

bool webp_wrap_frame(const struct codec_env *env, const struct image *image, struct bytes frame,
                     const struct encode_options *options, struct file *file, struct error *err)
{
    WebPMemoryWriter alpha;
    WebPMemoryWriterInit(&alpha);
    struct chunks chunks = chunks_of(options);
    chunks.lossy = frame;
    bool transparent;
    bool ok =
        find_transparency(env, image, &transparent, err) &&
        (!transparent || compress_alpha(env, image, options->effort, &alpha, &chunks.alpha, err)) &&
        write_container(env->pool, image->shape, &chunks, file, err);
    WebPMemoryWriterClear(&alpha);
    return ok;
}

static bool wrap_lossless(struct buffer_pool *pool, struct shape shape, struct bytes stream,
                          const struct encode_options *options, struct file *file,
                          struct error *err)
{
    struct chunks chunks = chunks_of(options);
    chunks.lossless = stream;
    return write_container(pool, shape, &chunks, file, err);
}

static bool encode_with_libwebp(const struct codec_env *env, const struct image *image,
                                const struct encode_options *options, struct file *file,
                                struct error *err)
{
    WebPMemoryWriter writer;
    WebPMemoryWriterInit(&writer);
    bool ok;
    if (options->lossless)
        ok = compress_lossless(env, image, options->effort, &writer, err) &&
             wrap_lossless(env->pool, image->shape, payload_of(&writer), options, file, err);
    else
        ok = compress_lossy(env, image, options->quality, &writer, err) &&
             webp_wrap_frame(env, image, payload_of(&writer), options, file, err);
    WebPMemoryWriterClear(&writer);
    return ok;
}

bool webp_uses_own_encoder(const struct encode_options *options)
{
    return !options->lossless && options->effort == EFFORT_NORMAL;
}

bool webp_encode(const struct codec_env *env, const struct image *image,
                 const struct encode_options *options, struct file *file, struct error *err)
{
    if (!webp_uses_own_encoder(options))
        return encode_with_libwebp(env, image, options, file, err);
    struct buffer *frame = vp8_encode(env, isa_detect(), image, options->quality, NULL, err);
    bool ok = frame && webp_wrap_frame(env, image, buffer_bytes(frame), options, file, err);
    buffer_release(frame);
    return ok;
}

/* Alpha is coded as a lossless picture. */
struct encode_cost webp_encode_cost(struct shape shape, const struct encode_options *options)
{
    bool lossless = options->lossless || has_alpha(shape.channels);
    if (options->effort == EFFORT_MAX)
        return lossless ? cost_by_bytes(shape, 500, 16) : cost_by_bytes(shape, 110, 10);
    if (lossless)
        return cost_by_bytes(shape, 70, 11);
    /* Our own encoder keeps whole macroblocks, however few of their pixels are in the picture. */
    shape.width = (int)round_up((size_t)shape.width, MACROBLOCK_SIDE);
    shape.height = (int)round_up((size_t)shape.height, MACROBLOCK_SIDE);
    return cost_by_bytes(shape, 15, 2.1);
}
