/* Reading AVIF through libavif 0.11 or later: stills, grids and sequences. */
#include <avif/avif.h>
#include <stdlib.h>

#include "compute/codecs/avif/container.h"
#include "compute/codecs/avif/write.h"
#include "compute/codecs/exif.h"
#include "compute/codecs/sniff.h"
#include "compute/codecs/support.h"
#include "compute/color/spaces.h"
#include "kernels/maths/pixel.h"

/* libavif allocates for each as it parses, and searches all items for each item. */
#define MAX_FRAMES 100000
#define MAX_ITEMS 4096
#define PARSER_BYTES_PER_FRAME 256

/* What dav1d takes beside its frames. libavif 0.11 opens one for each tile of a grid. */
#define DECODER_BYTES (3 * MIB)
#define THREAD_BYTES (2 * MIB)
#define MAX_THREADS 8
#define REFERENCE_FRAMES 8

/* Beyond a picture, its alpha, a thumbnail and metadata, items are tiles. */
#define ITEMS_WITHOUT_GRID 6

static bool explain(const avifDecoder *decoder, avifResult result, struct error *err)
{
    const char *why = *decoder->diag.error ? decoder->diag.error : avifResultToString(result);
    if (result == AVIF_RESULT_OK)
        return true;
    if (result == AVIF_RESULT_OUT_OF_MEMORY)
        return fail_no_memory(err);
    if (result == AVIF_RESULT_TRUNCATED_DATA || strstr(why, "runcated"))
        return fail_cut_off(err, "AVIF");
    /* Its limits have no result of their own. */
    if (strstr(why, "imageCountLimit"))
        return fail(err, ERR_TOO_LARGE, "the AVIF has over %d frames", MAX_FRAMES);
    if (strstr(why, "too large"))
        return fail(err, ERR_TOO_LARGE, "the AVIF has over %d pixels, which is libavif's limit",
                    AVIF_DEFAULT_IMAGE_SIZE_LIMIT);
    if (result == AVIF_RESULT_NO_CODEC_AVAILABLE || result == AVIF_RESULT_NOT_IMPLEMENTED)
        return fail(err, ERR_UNSUPPORTED_FORMAT, "libavif cannot decode this AVIF: %s", why);
    return fail_damaged(err, "AVIF", why);
}

static avifDecoder *open_decoder(const struct codec_env *env, struct bytes file, struct error *err)
{
    size_t items = avif_count_items(file);
    if (items > MAX_ITEMS) {
        set_error(err, ERR_TOO_LARGE, "the AVIF has over %d tiles or other items", MAX_ITEMS);
        return NULL;
    }
    avifDecoder *decoder = avifDecoderCreate();
    if (!decoder) {
        (void)fail_no_memory(err);
        return NULL;
    }
    decoder->maxThreads = items > ITEMS_WITHOUT_GRID ? 1 : min_int(env->threads, MAX_THREADS);
    decoder->strictFlags = AVIF_STRICT_DISABLED; /* Older writers leave out boxes. */
    decoder->imageDimensionLimit = 0;
    decoder->imageCountLimit = MAX_FRAMES;
    if (!explain(decoder, avifDecoderSetIOMemory(decoder, file.data, file.size), err) ||
        !explain(decoder, avifDecoderParse(decoder), err)) {
        avifDecoderDestroy(decoder);
        return NULL;
    }
    /* The AV1 data has sizes of its own, which may not be much larger than the container's. */
    size_t pixels = (size_t)decoder->image->width * decoder->image->height;
    decoder->imageSizeLimit = (uint32_t)min_size(2 * pixels + MIB, AVIF_DEFAULT_IMAGE_SIZE_LIMIT);
    return decoder;
}

/* A clean aperture that makes no sense is ignored, as browsers do. */
static avifCropRect shown_part(const avifImage *image)
{
    avifCropRect part;
    avifDiagnostics ignored;
    /* The crop comes after the conversion to RGB, so it may begin at any pixel. */
    if (image->transformFlags & AVIF_TRANSFORM_CLAP &&
        avifCropRectConvertCleanApertureBox(&part, &image->clap, image->width, image->height,
                                            AVIF_PIXEL_FORMAT_YUV444, &ignored))
        return part;
    return (avifCropRect){0, 0, image->width, image->height};
}

/* The picture is turned anticlockwise, and then mirrored. */
static int orientation_of(const avifImage *image)
{
    static const int by_turns_and_mirror[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
#if AVIF_VERSION_MAJOR >= 1
    int axis = image->imir.axis;
#else
    int axis = image->imir.mode;
#endif
    int turns = image->transformFlags & AVIF_TRANSFORM_IROT ? image->irot.angle & 3 : 0;
    int mirror = image->transformFlags & AVIF_TRANSFORM_IMIR ? 1 + (axis & 1) : 0;
    return by_turns_and_mirror[turns][mirror];
}

/* libavif makes only RGB, of the whole picture. */
static struct shape converted_shape(const avifImage *image, struct shape shape)
{
    return (struct shape){(int)image->width, (int)image->height, has_alpha(shape.channels) ? 4 : 3,
                          shape.type};
}

static bool estimate(const struct codec_env *env, const avifDecoder *decoder, struct bytes file,
                     struct image_header *header, struct error *err)
{
    const avifImage *image = decoder->image;
    uint32_t page = (uint32_t)env->read.page;
    int64_t pixels = (int64_t)image->width * image->height;
    int64_t frames = 1 + page - avifDecoderNearestKeyframe(decoder, page);
    if (frames * pixels > env->max_pixels)
        return fail(err, ERR_TOO_LARGE,
                    "that page of the AVIF takes decoding %.0f pixels; the limit is %.0f (setting: "
                    "max-pixels)",
                    (double)(frames * pixels), (double)env->max_pixels);

    /* dav1d pads its frames, and makes a second one to add film grain; a grid is copied once. */
    struct shape converted = converted_shape(image, header->shape);
    size_t planes = (image->yuvFormat == AVIF_PIXEL_FORMAT_YUV420 ? 2 : 3) + decoder->alphaPresent;
    size_t frame_bytes = round_up(image->width + 64, 128) * round_up(image->height, 128) * planes *
                         (size_t)sample_bytes(converted.type);
    size_t items = avif_count_items(file);
    header->working_bytes =
        frame_bytes * (3 + (header->is_animation ? REFERENCE_FRAMES : 0)) + file.size +
        (items > ITEMS_WITHOUT_GRID ? items * DECODER_BYTES
                                    : 2 * (DECODER_BYTES + MAX_THREADS * THREAD_BYTES)) +
        (size_t)header->frames * PARSER_BYTES_PER_FRAME +
        (shape_equal(converted, header->shape) ? 0 : shape_bytes(converted));
    /* Only 8-bit samples have a vectorised conversion. */
    double pixel_ns = (image->depth > 8 ? 15 : 3) + 4.0 * (double)frames;
    header->decode_seconds =
        1e-9 * (pixel_ns * (double)pixels + 50.0 * (double)file.size / header->frames) + 1e-3;
    return true;
}

static struct bytes bytes_of(avifRWData data)
{
    return (struct bytes){data.data, data.size};
}

static bool read_color_space(const struct codec_env *env, const avifImage *image,
                             struct image_header *header, struct error *err)
{
    struct profile_storage storage;
    struct cicp cicp = {image->colorPrimaries, image->transferCharacteristics};
    /* A profile beside PQ or HLG is for programs that know neither. */
    struct bytes profile = image->icc.size && !cicp_is_hdr(cicp)
                               ? bytes_of(image->icc)
                               : profile_of_cicp(cicp, header->shape.channels, &storage);
    return image_header_set_profile(env, header, profile, err);
}

static bool describe(const struct codec_env *env, const avifDecoder *decoder, struct bytes file,
                     struct image_header *header, struct error *err)
{
    const avifImage *image = decoder->image;
    avifCropRect part = shown_part(image);
    int channels = (image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3) + decoder->alphaPresent;
    if (!check_image_size("the image", image->width, image->height, env->max_pixels, err) ||
        !image_header_set_shape(env, header, part.width, part.height, channels,
                                image->depth > 8 ? SAMPLE_U16 : SAMPLE_U8, err) ||
        !check_page(env, decoder->imageCount, err) ||
        !exif_describe(env, bytes_of(image->exif), header, err) ||
        !keep_metadata(env, &header->metadata.xmp, bytes_of(image->xmp), err))
        return false;
    header->orientation = orientation_of(image); /* EXIF's only repeats it. */
    if (image->transformFlags & AVIF_TRANSFORM_PASP)
        image_header_set_resolution(header, image->pasp.vSpacing, image->pasp.hSpacing, 0);
    /* Lossy writers have no reason to keep the samples in RGB. */
    header->is_lossless = image->matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_IDENTITY;
    header->frames = decoder->imageCount;
    header->is_animation = header->frames > 1;
    header->plays = avif_count_plays(file);
    if (header->is_animation && !env->read.all_frames)
        header->warnings |= 1U << WARNING_FRAMES_DROPPED;
    return estimate(env, decoder, file, header, err) && read_color_space(env, image, header, err);
}

static bool avif_read_header(const struct codec_env *env, struct file file,
                             struct image_header *header, struct error *err)
{
    size_t frames = has_brand(file.bytes, "avis") ? MAX_FRAMES : 1;
    if (!quota_check(env->quota, 2 * file.bytes.size + frames * PARSER_BYTES_PER_FRAME, err))
        return false;
    avifDecoder *decoder = open_decoder(env, file.bytes, err);
    if (!decoder)
        return false;
    bool ok = describe(env, decoder, file.bytes, header, err);
    avifDecoderDestroy(decoder);
    return ok;
}

static bool convert(const avifImage *from, const struct image *to, struct error *err)
{
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, from);
    rgb.depth = 8 * (uint32_t)sample_bytes(to->shape.type);
    rgb.format = has_alpha(to->shape.channels) ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.chromaUpsampling = AVIF_CHROMA_UPSAMPLING_BILINEAR;
    rgb.pixels = to->pixels;
    rgb.rowBytes = (uint32_t)to->stride;
    return avifImageYUVToRGB(from, &rgb) == AVIF_RESULT_OK ||
           fail(err, ERR_UNSUPPORTED_FORMAT,
                "the AVIF's colours have matrix coefficients %d, which libavif cannot convert",
                from->matrixCoefficients);
}

/* Grey is taken from red. */
static void copy_part(const struct image *from, avifCropRect part, const struct image *to)
{
    int channels = to->shape.channels, type = to->shape.type;
    for (int y = 0; y < to->shape.height; y++) {
        const uint8_t *in = image_at(from, (int)part.x, (int)part.y + y);
        uint8_t *out = image_at(to, 0, y);
        if (has_color(channels))
            memcpy(out, in, shape_row_bytes(to->shape));
        for (int x = 0; !has_color(channels) && x < to->shape.width; x++)
            for (int c = 0; c < channels; c++)
                store_level(out, x * channels + c, type,
                            load_level(in, x * from->shape.channels + 3 * c, type));
    }
}

static bool decode_frame(const struct codec_env *env, avifDecoder *decoder, int index,
                         struct shape shape, struct image *image, struct error *err)
{
    if (!explain(decoder, avifDecoderNthImage(decoder, (uint32_t)index), err))
        return false;
    const avifImage *frame = decoder->image;
    avifCropRect part = shown_part(frame);
    if (part.width != (uint32_t)shape.width || part.height != (uint32_t)shape.height)
        return fail_damaged(err, "AVIF", "its pixels have another size than its header says");
    if (!image_new(image, env->pool, shape, err))
        return false;
    struct shape converted = converted_shape(frame, shape);
    if (shape_equal(converted, shape))
        return keep_image_if(convert(frame, image, err), image);
    struct image whole = {0};
    bool ok = image_new(&whole, env->pool, converted, err) && convert(frame, &whole, err);
    if (ok)
        copy_part(&whole, part, image);
    image_release(&whole);
    return keep_image_if(ok, image);
}

static bool avif_decode(const struct codec_env *env, struct file file,
                        const struct image_header *header, int eighths, struct image *image,
                        struct error *err)
{
    (void)eighths;
    avifDecoder *decoder = open_decoder(env, file.bytes, err);
    if (!decoder)
        return false;
    bool ok = decode_frame(env, decoder, env->read.page, header->shape, image, err);
    avifDecoderDestroy(decoder);
    return ok;
}

struct sequence {
    struct frame_reader reader;
    avifDecoder *decoder;
    struct shape shape;
};

static bool next_frame(struct frame_reader *reader, const struct codec_env *env,
                       struct frame *frame, struct error *err)
{
    struct sequence *sequence = CONTAINER_OF(reader, struct sequence, reader);
    avifDecoder *decoder = sequence->decoder;
    if (!decode_frame(env, decoder, decoder->imageIndex + 1, sequence->shape, &frame->image, err))
        return false;
    frame->seconds = decoder->imageTiming.duration;
    return true;
}

static void close_frames(struct frame_reader *reader)
{
    struct sequence *sequence = CONTAINER_OF(reader, struct sequence, reader);
    avifDecoderDestroy(sequence->decoder);
    free(sequence);
}

static struct frame_reader *avif_open_frames(const struct codec_env *env, struct file file,
                                             const struct image_header *header, struct error *err)
{
    avifDecoder *decoder = open_decoder(env, file.bytes, err);
    if (!decoder)
        return NULL;
    struct sequence *sequence = malloc(sizeof *sequence);
    if (!sequence) {
        avifDecoderDestroy(decoder);
        (void)fail_no_memory(err);
        return NULL;
    }
    *sequence = (struct sequence){{next_frame, close_frames}, decoder, header->shape};
    return &sequence->reader;
}

const struct codec worker_codec_avif = {
    .read_header = avif_read_header,
    .decode = avif_decode,
    .open_frames = avif_open_frames,
    .encode = avif_encode,
};
