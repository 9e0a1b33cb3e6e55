#include "compute/codecs/avif/write.h"

#include <avif/avif.h>
#include <math.h>
#include <stdlib.h>

#include "compute/codecs/quality.h"
#include "compute/codecs/support.h"
#include "compute/color/spaces.h"
#include "kernels/maths/pixel.h"

/*
 * libaom's speeds run from 0 to 9; the last is three times as fast as 8, but takes 9% more bytes.
 * A slower search looks better at one quantiser, so it gets a coarser one.
 */
static const struct {
    int speed;
    double quantizer_scale;
} efforts[] = {[EFFORT_NORMAL] = {8, 1}, [EFFORT_MAX] = {5, 1.2}};

/* The quantiser at which photos get the SSIMULACRA2 score of a JPEG of that quality. */
static const struct quality_point quantizers[] = {
    {1, 63}, {10, 54}, {30, 36}, {70, 22}, {80, 17}, {89, 8}, {95, 2}, {100, 1},
};

/* From 16 bits to the nearest of 0 to `full`. */
static uint32_t narrow(uint32_t level, uint32_t full)
{
    return (level * full + UINT16_MAX / 2) / UINT16_MAX;
}

static bool fits_in_bits(const struct image *image, uint32_t bits)
{
    uint32_t full = (1U << bits) - 1;
    for (int y = 0; y < image->shape.height; y++) {
        const uint16_t *row = (const uint16_t *)image_at(image, 0, y);
        for (int i = 0; i < image->shape.width * image->shape.channels; i++)
            if (scale_sample(narrow(row[i], full), full, SAMPLE_U16) != row[i])
                return false;
    }
    return true;
}

/* AV1 has 8, 10 or 12 bits, and some devices cannot show 12. */
static uint32_t choose_depth(const struct codec_env *env, const struct image *image, bool lossless)
{
    if (image->shape.type == SAMPLE_U8)
        return 8;
    if (!lossless || fits_in_bits(image, 10))
        return 10;
    if (!fits_in_bits(image, 12))
        codec_warn(env, WARNING_CLIPPED);
    return 12;
}

static avifPixelFormat choose_format(int channels, const struct encode_options *options)
{
    if (!has_color(channels))
        return AVIF_PIXEL_FORMAT_YUV400;
    return wants_full_chroma(options) || options->lossless ? AVIF_PIXEL_FORMAT_YUV444
                                                           : AVIF_PIXEL_FORMAT_YUV420;
}

static avifRWData borrow(struct bytes bytes)
{
    return (avifRWData){(uint8_t *)bytes.data, bytes.size};
}

/* The picture borrows from the options until it is given to destroy_picture(). */
static void describe(avifImage *picture, const struct encode_options *options)
{
    struct cicp cicp = {CICP_PRIMARIES_SRGB, CICP_TRANSFER_SRGB};
    if (options->profile.size && !profile_is_hdr(options->profile, &cicp)) {
        cicp = (struct cicp){AVIF_COLOR_PRIMARIES_UNSPECIFIED,
                             AVIF_TRANSFER_CHARACTERISTICS_UNSPECIFIED};
        picture->icc = borrow(options->profile);
    }
    picture->colorPrimaries = (avifColorPrimaries)cicp.primaries;
    picture->transferCharacteristics = (avifTransferCharacteristics)cicp.transfer;
    picture->matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_BT601;
    if (options->lossless && picture->yuvFormat == AVIF_PIXEL_FORMAT_YUV444)
        picture->matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_IDENTITY;
    else if (cicp.primaries == CICP_PRIMARIES_BT2020)
        picture->matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_BT2020_NCL;
    picture->exif = borrow(buffer_bytes(options->metadata.exif));
    picture->xmp = borrow(buffer_bytes(options->metadata.xmp));
}

static void destroy_picture(avifImage *picture)
{
    picture->icc = picture->exif = picture->xmp = (avifRWData){0};
    avifImageDestroy(picture);
}

static void fill_plane(const struct image *image, int channel, uint32_t depth, uint8_t *plane,
                       size_t stride)
{
    struct shape shape = image->shape;
    for (int y = 0; y < shape.height; y++, plane += stride) {
        for (int x = 0; x < shape.width; x++) {
            u32 level = load_level(image_at(image, 0, y), x * shape.channels + channel, shape.type);
            store_level(plane, x, shape.type, depth > 8 ? narrow(level, (1U << depth) - 1) : level);
        }
    }
}

static bool import_grey(const struct image *image, avifImage *picture)
{
    bool alpha = has_alpha(image->shape.channels);
    if (avifImageAllocatePlanes(picture, alpha ? AVIF_PLANES_ALL : AVIF_PLANES_YUV) !=
        AVIF_RESULT_OK)
        return false;
    fill_plane(image, 0, picture->depth, picture->yuvPlanes[0], picture->yuvRowBytes[0]);
    if (alpha)
        fill_plane(image, 1, picture->depth, picture->alphaPlane, picture->alphaRowBytes);
    return true;
}

/* The four samples from 2 * index - 1 on. */
static void find_taps(int index, int size, int taps[static 4])
{
    for (int i = 0; i < 4; i++)
        taps[i] = min_int(max_int(2 * index - 1 + i, 0), size - 1);
}

static inline int weigh(int a, int b, int c, int d)
{
    return 4 * (b + c) - (a + d);
}

static inline void sharpen_chroma_row(const struct image *image, avifImage *picture, int type,
                                      int y, int *sums)
{
    int channels = image->shape.channels, width = image->shape.width, taps[4];
    const uint8_t *rows[4];
    find_taps(y, image->shape.height, taps);
    for (int i = 0; i < 4; i++)
        rows[i] = image_at(image, 0, taps[i]);
    for (int i = 0; i < width * channels; i++)
        sums[i] = weigh((int)load_level(rows[0], i, type), (int)load_level(rows[1], i, type),
                        (int)load_level(rows[2], i, type), (int)load_level(rows[3], i, type));

    bool is_bt2020 = picture->matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_BT2020_NCL;
    float kr = is_bt2020 ? 0.2627f : 0.299f, kb = is_bt2020 ? 0.0593f : 0.114f;
    float full = (float)((1 << picture->depth) - 1), scale = full / (36 * full_scale(type));
    for (int x = 0; x < divide_up(width, 2); x++) {
        float rgb[3];
        find_taps(x, width, taps);
        for (int c = 0; c < 3; c++)
            rgb[c] =
                scale * (float)weigh(sums[taps[0] * channels + c], sums[taps[1] * channels + c],
                                     sums[taps[2] * channels + c], sums[taps[3] * channels + c]);
        float luma = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
        float chroma[2] = {(rgb[2] - luma) / (2 - 2 * kb), (rgb[0] - luma) / (2 - 2 * kr)};
        for (int i = 0; i < 2; i++)
            store_level(picture->yuvPlanes[1 + i] + (size_t)y * picture->yuvRowBytes[1 + i], x,
                        type, (u32)min_float(max_float(chroma[i] + full / 2 + 1, 0), full));
    }
}

/*
 * libavif halves the chroma by means, which a decoder's interpolation blurs once more. Weights of
 * -1, 4, 4 and -1 allow for that, and save 3% of the bytes at an equal SSIMULACRA2 score.
 */
static bool sharpen_chroma(const struct image *image, avifImage *picture)
{
    int *sums = calloc((size_t)image->shape.width * (size_t)image->shape.channels, sizeof *sums);
    if (!sums)
        return false;
    for (int y = 0; y < divide_up(image->shape.height, 2); y++)
        sharpen_chroma_row(image, picture, image->shape.type, y, sums);
    free(sums);
    return true;
}

static bool import_color(const struct image *image, avifImage *picture)
{
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, picture);
    rgb.depth = 8 * (uint32_t)sample_bytes(image->shape.type);
    rgb.format = has_alpha(image->shape.channels) ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.pixels = image->pixels;
    rgb.rowBytes = (uint32_t)image->stride;
    return avifImageRGBToYUV(picture, &rgb) == AVIF_RESULT_OK &&
           (picture->yuvFormat != AVIF_PIXEL_FORMAT_YUV420 || sharpen_chroma(image, picture));
}

static int choose_quantizer(const struct encode_options *options)
{
    if (options->lossless)
        return AVIF_QUANTIZER_LOSSLESS;
    double scale = efforts[options->effort].quantizer_scale;
    return min_int((int)lround(scale * setting_for_quality(quantizers, options->quality)),
                   AVIF_QUANTIZER_WORST_QUALITY);
}

/*
 * Fine detail is quantised more coarsely, and the search weighs errors in the same way, which
 * saves 5%. In more than 8 bits it costs as much.
 */
static void weigh_by_frequency(avifEncoder *encoder)
{
    avifEncoderSetCodecSpecificOption(encoder, "color:enable-qm", "1");
    avifEncoderSetCodecSpecificOption(encoder, "color:dist-metric", "qm-psnr");
}

/*
 * Trying one transform, and using the trellis only for the mode that wins, saves a third of the
 * time. Steep quantisation matrices and a weaker loop filter make up for the bytes that it costs.
 * The Paeth and filter modes take time to try, and save no bytes at an equal score. So short a
 * search chooses palettes badly, which libaom tries wherever a picture has large flat areas.
 */
static void shorten_search(avifEncoder *encoder)
{
    avifEncoderSetCodecSpecificOption(encoder, "color:use-intra-dct-only", "1");
    avifEncoderSetCodecSpecificOption(encoder, "color:disable-trellis-quant", "2");
    avifEncoderSetCodecSpecificOption(encoder, "color:enable-paeth-intra", "0");
    avifEncoderSetCodecSpecificOption(encoder, "color:enable-filter-intra", "0");
    avifEncoderSetCodecSpecificOption(encoder, "color:enable-palette", "0");
    avifEncoderSetCodecSpecificOption(encoder, "color:enable-qm", "1");
    avifEncoderSetCodecSpecificOption(encoder, "color:qm-min", "4");
    avifEncoderSetCodecSpecificOption(encoder, "color:qm-max", "4");
    avifEncoderSetCodecSpecificOption(encoder, "color:sharpness", "1");
}

/* Alpha is lossless, so that what is opaque or transparent stays wholly so. */
static void configure(avifEncoder *encoder, int threads, uint32_t depth,
                      const struct encode_options *options)
{
    encoder->codecChoice = AVIF_CODEC_CHOICE_AOM; /* SVT-AV1 refuses odd and small sides. */
    encoder->maxThreads = threads;
    encoder->speed = efforts[options->effort].speed;
    encoder->minQuantizerAlpha = encoder->maxQuantizerAlpha = AVIF_QUANTIZER_LOSSLESS;
    encoder->minQuantizer = encoder->maxQuantizer = choose_quantizer(options);
    /* Costs that adapt as rows are coded would make the bytes depend on the number of threads. */
    avifEncoderSetCodecSpecificOption(encoder, "coeff-cost-upd-freq", "3");
    avifEncoderSetCodecSpecificOption(encoder, "mode-cost-upd-freq", "3");
    if (options->lossless)
        return;
    if (options->effort == EFFORT_NORMAL)
        shorten_search(encoder);
    else if (depth == 8)
        weigh_by_frequency(encoder);
}

static bool compress(const struct codec_env *env, const avifImage *picture,
                     const struct encode_options *options, struct file *file, struct error *err)
{
    avifEncoder *encoder = avifEncoderCreate();
    if (!encoder)
        return fail_no_memory(err);
    configure(encoder, env->threads, picture->depth, options);
    avifRWData written = {0};
    avifResult result = avifEncoderWrite(encoder, picture, &written);
    struct buffer *copy = NULL;
    if (result == AVIF_RESULT_OK)
        copy = buffer_copy(env->pool, (struct bytes){written.data, written.size}, err);
    else
        set_error(
            err, result == AVIF_RESULT_NO_CODEC_AVAILABLE ? ERR_UNSUPPORTED_FORMAT : ERR_INTERNAL,
            "writing AVIF with libaom: %s %s", avifResultToString(result), encoder->diag.error);
    avifRWDataFree(&written);
    avifEncoderDestroy(encoder);
    return keep_file_if(copy != NULL, copy, file);
}

bool avif_encode(const struct codec_env *env, const struct image *image,
                 const struct encode_options *options, struct file *file, struct error *err)
{
    struct shape shape = image->shape;
    avifImage *picture = avifImageCreate((uint32_t)shape.width, (uint32_t)shape.height,
                                         choose_depth(env, image, options->lossless),
                                         choose_format(shape.channels, options));
    if (!picture)
        return fail_no_memory(err);
    describe(picture, options);
    bool imported = (has_color(shape.channels) ? import_color : import_grey)(image, picture);
    bool ok = imported ? compress(env, picture, options, file, err) : fail_no_memory(err);
    destroy_picture(picture);
    return ok;
}
