/* Reading WebP through libwebp, and the format's entry in the list of codecs. */
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include "compute/codecs/animation/webp_frames.h"
#include "compute/codecs/exif.h"
#include "compute/codecs/support.h"
#include "compute/codecs/webp/read.h"
#include "compute/codecs/webp/riff.h"
#include "compute/codecs/webp/write.h"

/* Coded between two looks at the deadline. */
#define BYTES_PER_STEP (256 * KIB)
#define PIXELS_PER_STEP (1 << 20)
#define MAX_CHUNKS 100000 /* The demuxer allocates for each, frames included. */
#define DEMUX_BYTES_PER_CHUNK 128

struct container {
    struct buffer *mended; /* A copy of a file whose stated length is wrong, or NULL. */
    WebPDemuxer *demuxer;
    WebPIterator frame;
    int width, height;
    size_t chunks;
    bool is_short; /* The file ends before its header says. */
};

static size_t count_chunks(struct bytes file)
{
    size_t count = 0;
    for (size_t at = RIFF_HEADER_BYTES; bytes_hold(file, at, CHUNK_HEADER_BYTES); count++)
        at += chunk_bytes(load_le32(file.data + at + 4));
    return count;
}

static bool has_flag(const struct container *container, WebPFeatureFlags flag)
{
    return WebPDemuxGetI(container->demuxer, WEBP_FF_FORMAT_FLAGS) & flag;
}

/* Of a short file. The demuxer counts a chunk that lacks only its padding as incomplete. */
static bool first_frame_is_whole(const struct container *container)
{
    struct bytes data = {container->frame.fragment.bytes, container->frame.fragment.size};
    if (bytes_match(data, 0, LITERAL("ALPH")))
        data = bytes_from(data, chunk_bytes(load_le32(data.data + 4)));
    return data.size >= CHUNK_HEADER_BYTES &&
           bytes_hold(data, CHUNK_HEADER_BYTES, load_le32(data.data + 4));
}

/* A simple file's one chunk, if it is whole. The length that the file claims is then ignored. */
static struct bytes lone_chunk(struct bytes file)
{
    struct bytes chunk = bytes_from(file, RIFF_HEADER_BYTES);
    if (chunk.size < CHUNK_HEADER_BYTES ||
        !(bytes_match(chunk, 0, LITERAL("VP8 ")) || bytes_match(chunk, 0, LITERAL("VP8L"))))
        return (struct bytes){0};
    size_t length = load_le32(chunk.data + 4);
    bool is_whole = bytes_hold(chunk, CHUNK_HEADER_BYTES, length);
    return (struct bytes){chunk.data, is_whole ? min_size(chunk_bytes(length), chunk.size) : 0};
}

/* Close it whatever the result. */
static bool open_container(struct bytes file, struct container *container, struct error *err)
{
    *container = (struct container){0};
    struct bytes lone = lone_chunk(file);
    size_t length = lone.size ? 0 : riff_stated_size(file);
    container->is_short = length > file.size;
    container->chunks = count_chunks((struct bytes){file.data, min_size(length, file.size)});
    if (container->chunks > MAX_CHUNKS)
        return fail(err, ERR_TOO_LARGE, "the WebP has over %d frames or chunks", MAX_CHUNKS);
    WebPData data = lone.size ? (WebPData){lone.data, lone.size} : (WebPData){file.data, file.size};
    container->demuxer = container->is_short ? WebPDemuxPartial(&data, NULL) : WebPDemux(&data);
    bool has_frame =
        container->demuxer && WebPDemuxGetFrame(container->demuxer, 1, &container->frame);
    if (container->is_short && !(has_frame && first_frame_is_whole(container)))
        return fail_cut_off(err, "WebP");
    if (!has_frame)
        return fail_damaged(err, "WebP", "its chunks hold no valid frame");
    container->width = (int)WebPDemuxGetI(container->demuxer, WEBP_FF_CANVAS_WIDTH);
    container->height = (int)WebPDemuxGetI(container->demuxer, WEBP_FF_CANVAS_HEIGHT);
    return true;
}

/* Likewise, on a copy if the stated length is wrong, since the demuxer believes it. */
static bool open_mended(const struct codec_env *env, struct bytes file, struct container *container,
                        struct error *err)
{
    if (lone_chunk(file).size || riff_true_size(file) == riff_stated_size(file))
        return open_container(file, container, err);
    *container = (struct container){0};
    struct buffer *copy =
        quota_check(env->quota, file.size, err) ? buffer_copy(env->pool, file, err) : NULL;
    if (!copy)
        return false;
    store_le32(copy->data + 4, (uint32_t)(file.size - CHUNK_HEADER_BYTES));
    bool ok = open_container(buffer_bytes(copy), container, err);
    container->mended = copy;
    return ok;
}

static void close_container(struct container *container)
{
    WebPDemuxReleaseIterator(&container->frame);
    WebPDemuxDelete(container->demuxer);
    buffer_release(container->mended);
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
    header->working_bytes = 4 * MIB + unpacked + container->chunks * DEMUX_BYTES_PER_CHUNK +
                            buffer_bytes(container->mended).size;
    header->decode_seconds = 1e-9 * (8.0 * (double)pixels + 35.0 * (double)data.size);
    header->is_lossless = bytes_match(data, 0, LITERAL("VP8L"));
    /* The orientation may have gone with the file's end. */
    struct bytes exif = find_chunk(container, "EXIF");
    if (container->is_short && !exif.size && has_flag(container, EXIF_FLAG))
        header->warnings |= 1U << WARNING_INCOMPLETE;
    return image_header_set_profile(env, header, find_chunk(container, "ICCP"), err) &&
           exif_describe(env, exif, header, err) &&
           exif_read_color_space(env, exif_directory(exif), header, err) &&
           keep_metadata(env, &header->metadata.xmp, find_chunk(container, "XMP "), err);
}

struct bytes webp_lone_frame(struct bytes file)
{
    struct container container;
    struct error ignored;
    struct bytes chunk = {0};
    if (open_container(file, &container, &ignored) && !container.frame.has_alpha &&
        !has_flag(&container, ANIMATION_FLAG) && fills_canvas(&container))
        chunk = (struct bytes){container.frame.fragment.bytes, container.frame.fragment.size};
    close_container(&container);
    if (chunk.size < CHUNK_HEADER_BYTES || !bytes_match(chunk, 0, LITERAL("VP8 ")) ||
        !bytes_hold(chunk, CHUNK_HEADER_BYTES, load_le32(chunk.data + 4)))
        return (struct bytes){0};
    return (struct bytes){chunk.data + CHUNK_HEADER_BYTES, load_le32(chunk.data + 4)};
}

static bool webp_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("RIFF")) && bytes_match(start, 8, LITERAL("WEBP"));
}

static bool webp_read_header(const struct codec_env *env, struct file file,
                             struct image_header *header, struct error *err)
{
    struct container container;
    bool ok =
        open_mended(env, file.bytes, &container, err) && describe(env, &container, header, err);
    /* As in libwebp, a still has no frames, whatever chunks follow its pixels. */
    bool is_animated = ok && has_flag(&container, ANIMATION_FLAG);
    close_container(&container);
    return ok && (!is_animated || animation_survey(&webp_patches, env, file, header, err));
}

/* The decoder stops only when it runs out of data, so it is shown a little more at a time. */
static bool feed_decoder(const struct codec_env *env, WebPIDecoder *decoder,
                         const WebPIterator *frame, struct error *err)
{
    struct bytes data = {frame->fragment.bytes, frame->fragment.size};
    /* Alpha comes first, but is decoded along with the colour's rows. */
    size_t shown =
        bytes_match(data, 0, LITERAL("ALPH")) ? chunk_bytes(load_le32(data.data + 4)) : 0;
    size_t steps = (size_t)frame->width * (size_t)frame->height / PIXELS_PER_STEP + 1;
    size_t step = min_size(bytes_from(data, shown).size / steps + 1, BYTES_PER_STEP);
    VP8StatusCode status = VP8_STATUS_SUSPENDED;
    while (status == VP8_STATUS_SUSPENDED && shown < data.size) {
        if (!deadline_check(env->deadline, err))
            return false;
        shown = min_size(shown + step, data.size);
        status = WebPIUpdate(decoder, data.data, shown);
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
    bool ok = feed_decoder(env, decoder, &container->frame, err);
    WebPIDelete(decoder);
    return ok;
}

static bool webp_decode(const struct codec_env *env, struct file file,
                        const struct image_header *header, int eighths, struct image *image,
                        struct error *err)
{
    (void)eighths;
    if (animation_is_wanted(env, header))
        return animation_decode(&webp_patches, env, file, header, image, err);
    struct container container;
    bool ok = open_mended(env, file.bytes, &container, err) &&
              image_new(image, env->pool, header->shape, err) &&
              keep_image_if(decode_frame(env, &container, image, err), image);
    close_container(&container);
    return ok;
}

const struct codec codec_webp = {
    .name = "webp",
    .media_type = "image/webp",
    .sniff = webp_sniff,
    .read_header = webp_read_header,
    .decode = webp_decode,
    .open_frames = webp_open_frames,
    .encode = webp_encode,
    .open_animation = webp_open_animation,
    .loss = LOSS_OPTIONAL,
    .types = TYPES_U8,
    .channels = 1u << 3 | 1u << 4,
    .holds_profile = true,
    .max_side = WEBP_MAX_DIMENSION,
    .encode_cost = webp_encode_cost,
};
