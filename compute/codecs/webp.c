/* WebP through libwebp. Of an animation, the first frame on its canvas. */
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "compute/codecs/exif.h"
#include "compute/codecs/support.h"

#define BYTES_PER_STEP (256 * KIB) /* Decoded between two looks at the deadline. */
#define MAX_CHUNKS 100000          /* The demuxer allocates for each, frames included. */
#define DEMUX_BYTES_PER_CHUNK 128
#define LOSSY_METHOD 2 /* Of 0 to 6. The default, 4, takes twice as long for a few percent. */
#define LOSSLESS_LEVEL 1

struct container {
    WebPDemuxer *demuxer;
    WebPIterator frame;
    int width, height;
    size_t chunks;
};

static size_t count_chunks(struct bytes file)
{
    size_t count = 0;
    for (size_t at = 12; bytes_hold(file, at, 8); count++)
        at += 8 + round_up(load_le32(file.data + at + 4), 2);
    return count;
}

/* Close it whatever the result. */
static bool open_container(struct bytes file, struct container *container, struct error *err)
{
    *container = (struct container){0};
    size_t length = 8 + (size_t)load_le32(file.data + 4);
    if (length > file.size)
        return fail_cut_off(err, "WebP");
    container->chunks = count_chunks((struct bytes){file.data, length});
    if (container->chunks > MAX_CHUNKS)
        return fail(err, ERR_TOO_LARGE, "the WebP has over %d frames or chunks", MAX_CHUNKS);
    container->demuxer = WebPDemux(&(WebPData){file.data, file.size});
    if (!container->demuxer || !WebPDemuxGetFrame(container->demuxer, 1, &container->frame))
        return fail_damaged(err, "WebP", "its chunks hold no valid frame");
    container->width = (int)WebPDemuxGetI(container->demuxer, WEBP_FF_CANVAS_WIDTH);
    container->height = (int)WebPDemuxGetI(container->demuxer, WEBP_FF_CANVAS_HEIGHT);
    return true;
}

static void close_container(struct container *container)
{
    WebPDemuxReleaseIterator(&container->frame);
    WebPDemuxDelete(container->demuxer);
}

/* The bytes lie in the file. */
static struct bytes find_chunk(const struct container *container, const char *name)
{
    WebPChunkIterator chunk;
    if (!WebPDemuxGetChunk(container->demuxer, name, 1, &chunk))
        return (struct bytes){0};
    struct bytes bytes = {chunk.chunk.bytes, chunk.chunk.size};
    WebPDemuxReleaseChunkIterator(&chunk);
    return bytes;
}

static bool fills_canvas(const struct container *container)
{
    return container->frame.width == container->width &&
           container->frame.height == container->height;
}

static bool describe(const struct codec_env *env, const struct container *container,
                     struct image_header *header, struct error *err)
{
    const WebPIterator *frame = &container->frame;
    int channels = frame->has_alpha || !fills_canvas(container) ? 4 : 3;
    if (!image_header_set_shape(env, header, container->width, container->height, channels,
                                SAMPLE_U8, err))
        return false;
    /* Lossless data is unpacked whole, at 4 bytes a pixel; so is a lossy picture's alpha. */
    struct bytes data = {frame->fragment.bytes, frame->fragment.size};
    size_t pixels = (size_t)frame->width * (size_t)frame->height;
    size_t unpacked = bytes_match(data, 0, LITERAL("VP8 ")) ? 0 : 5 * pixels;
    header->working_bytes = 4 * MIB + unpacked + container->chunks * DEMUX_BYTES_PER_CHUNK;
    header->decode_seconds = 1e-9 * (8.0 * (double)pixels + 35.0 * (double)data.size);
    header->orientation = exif_orientation(find_chunk(container, "EXIF"));
    return image_header_set_profile(env, header, find_chunk(container, "ICCP"), err);
}

static bool webp_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("RIFF")) && bytes_match(start, 8, LITERAL("WEBP"));
}

static bool webp_read_header(const struct codec_env *env, struct file file,
                             struct image_header *header, struct error *err)
{
    struct container container;
    bool ok = open_container(file.bytes, &container, err) && describe(env, &container, header, err);
    close_container(&container);
    return ok;
}

static bool feed_decoder(const struct codec_env *env, WebPIDecoder *decoder, WebPData data,
                         struct error *err)
{
    VP8StatusCode status = VP8_STATUS_SUSPENDED;
    for (size_t shown = 0; status == VP8_STATUS_SUSPENDED && shown < data.size;) {
        if (!deadline_check(env->deadline, err))
            return false;
        shown = min_size(shown + BYTES_PER_STEP, data.size);
        status = WebPIUpdate(decoder, data.bytes, shown);
    }
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return fail_no_memory(err);
    return status == VP8_STATUS_OK || fail_damaged(err, "WebP", "its pixel data is bad or short");
}

static bool decode_frame(const struct codec_env *env, const struct container *container,
                         const struct image *image, struct error *err)
{
    size_t size = shape_bytes(image->shape);
    if (!fills_canvas(container))
        memset(image->pixels, 0, size);
    uint8_t *corner = image_at(image, container->frame.x_offset, container->frame.y_offset);
    WebPIDecoder *decoder =
        WebPINewRGB(image->shape.channels == 4 ? MODE_RGBA : MODE_RGB, corner,
                    size - (size_t)(corner - image->pixels), (int)image->stride);
    if (!decoder)
        return fail_no_memory(err);
    bool ok = feed_decoder(env, decoder, container->frame.fragment, err);
    WebPIDelete(decoder);
    return ok;
}

static bool webp_decode(const struct codec_env *env, struct file file,
                        const struct image_header *header, int eighths, struct image *image,
                        struct error *err)
{
    (void)eighths;
    struct container container;
    bool ok = open_container(file.bytes, &container, err) &&
              image_new(image, env->pool, header->shape, err) &&
              keep_image_if(decode_frame(env, &container, image, err), image);
    close_container(&container);
    return ok;
}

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

static bool compress(const struct codec_env *env, const struct image *image,
                     const struct encode_options *options, WebPMemoryWriter *writer,
                     struct error *err)
{
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigInit(&config) || !WebPPictureInit(&picture) ||
        (options->lossless && !WebPConfigLosslessPreset(&config, LOSSLESS_LEVEL)))
        return fail(err, ERR_INTERNAL, "libwebp has another version than rasterd was built for");
    if (options->lossless) {
        config.exact = true; /* Keeps the colours under transparent pixels. */
    } else {
        config.quality = (float)options->quality;
        config.method = LOSSY_METHOD;
    }
    picture.use_argb = options->lossless;
    picture.width = image->shape.width;
    picture.height = image->shape.height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = writer;
    picture.progress_hook = on_progress;
    picture.user_data = (void *)env->deadline;
    bool imported = image->shape.channels == 4
                        ? WebPPictureImportRGBA(&picture, image->pixels, (int)image->stride)
                        : WebPPictureImportRGB(&picture, image->pixels, (int)image->stride);
    bool ok = (imported && WebPEncode(&config, &picture)) ||
              explain_failure(env, picture.error_code, err);
    WebPPictureFree(&picture);
    return ok;
}

static struct buffer *with_profile(struct buffer_pool *pool, struct bytes plain,
                                   struct bytes profile, struct error *err)
{
    WebPMux *mux = WebPMuxCreate(&(WebPData){plain.data, plain.size}, false);
    WebPData icc = {profile.data, profile.size}, whole = {0};
    struct buffer *out = NULL;
    if (mux && WebPMuxSetChunk(mux, "ICCP", &icc, false) == WEBP_MUX_OK &&
        WebPMuxAssemble(mux, &whole) == WEBP_MUX_OK)
        out = buffer_copy(pool, (struct bytes){whole.bytes, whole.size}, err);
    else
        (void)fail_no_memory(err);
    WebPDataClear(&whole);
    WebPMuxDelete(mux);
    return out;
}

static bool webp_encode(const struct codec_env *env, const struct image *image,
                        const struct encode_options *options, struct file *file, struct error *err)
{
    WebPMemoryWriter writer;
    WebPMemoryWriterInit(&writer);
    struct buffer *out = NULL;
    if (compress(env, image, options, &writer, err)) {
        struct bytes plain = {writer.mem, writer.size};
        out = options->profile.size ? with_profile(env->pool, plain, options->profile, err)
                                    : buffer_copy(env->pool, plain, err);
    }
    WebPMemoryWriterClear(&writer);
    return keep_file_if(out != NULL, out, file);
}

const struct codec codec_webp = {
    .name = "webp",
    .media_type = "image/webp",
    .sniff = webp_sniff,
    .read_header = webp_read_header,
    .decode = webp_decode,
    .encode = webp_encode,
    .types = TYPES_U8,
    .channels = 1u << 3 | 1u << 4,
    .holds_profile = true,
    .max_side = WEBP_MAX_DIMENSION,
    .encode_ns = 20,
    .encode_overhead = 1.5,
    .lossless_ns = 70,
    .lossless_overhead = 11,
};
