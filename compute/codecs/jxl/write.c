#include "compute/codecs/jxl/write.h"

#include <jxl/encode.h>

#include "compute/codecs/jxl/common.h"
#include "compute/codecs/quality.h"
#include "compute/codecs/support.h"
#include "compute/color/spaces.h"

#define FIRST_OUTPUT_BYTES (256 * KIB)

/* libjxl's efforts run from 1 to 9. */
static const struct {
    int lossy, lossless;
} efforts[] = {[EFFORT_NORMAL] = {4, 3}, [EFFORT_MAX] = {7, 7}};

/* The distance at which photos get the SSIMULACRA2 score of a JPEG of that quality. */
static const struct quality_point distances[] = {
    {1, 15}, {30, 7}, {50, 4}, {80, 2}, {90, 1}, {95, 0.5}, {100, 0.2},
};

static bool set_basic_info(JxlEncoder *encoder, struct shape shape, bool lossless)
{
    JxlBasicInfo info;
    JxlEncoderInitBasicInfo(&info);
    info.xsize = (uint32_t)shape.width;
    info.ysize = (uint32_t)shape.height;
    info.bits_per_sample = 8 * (uint32_t)sample_bytes(shape.type);
    info.exponent_bits_per_sample = shape.type == SAMPLE_F32 ? 8 : 0;
    info.num_color_channels = has_color(shape.channels) ? 3 : 1;
    info.uses_original_profile = lossless;
    if (has_alpha(shape.channels)) {
        info.num_extra_channels = 1;
        info.alpha_bits = info.bits_per_sample;
        info.alpha_exponent_bits = info.exponent_bits_per_sample;
    }
    return JxlEncoderSetBasicInfo(encoder, &info) == JXL_ENC_SUCCESS;
}

static bool set_color_space(JxlEncoder *encoder, int channels, struct bytes profile)
{
    JxlColorEncoding encoding;
    JxlColorEncodingSetToSRGB(&encoding, !has_color(channels));
    struct cicp cicp;
    if (profile_is_hdr(profile, &cicp)) {
        encoding.transfer_function = (JxlTransferFunction)cicp.transfer;
        if (cicp.primaries == CICP_PRIMARIES_BT2020)
            encoding.primaries = JXL_PRIMARIES_2100;
        if (cicp.primaries == CICP_PRIMARIES_DISPLAY_P3 || cicp.primaries == CICP_PRIMARIES_DCI_P3)
            encoding.primaries = JXL_PRIMARIES_P3;
        if (cicp.primaries == CICP_PRIMARIES_DCI_P3)
            encoding.white_point = JXL_WHITE_POINT_DCI;
    } else if (profile.size) {
        return JxlEncoderSetICCProfile(encoder, profile.data, profile.size) == JXL_ENC_SUCCESS;
    }
    return JxlEncoderSetColorEncoding(encoder, &encoding) == JXL_ENC_SUCCESS;
}

/* Uncompressed, since many programs cannot read a compressed box. */
static bool add_box(JxlEncoder *encoder, const char *type, struct bytes contents)
{
    return !contents.size ||
           JxlEncoderAddBox(encoder, type, contents.data, contents.size, false) == JXL_ENC_SUCCESS;
}

static bool add_frame(JxlEncoder *encoder, const struct image *image,
                      const struct encode_options *options)
{
    JxlEncoderFrameSettings *settings = JxlEncoderFrameSettingsCreate(encoder, NULL);
    JxlPixelFormat format = jxl_format_of(image);
    bool lossless = options->lossless;
    int effort = lossless ? efforts[options->effort].lossless : efforts[options->effort].lossy;
    double distance = lossless ? 0 : setting_for_quality(distances, options->quality);
    /* Success is 0. Alpha is lossless unless it is "responsive", which means progressive. */
    return settings && !JxlEncoderSetFrameLossless(settings, lossless) &&
           !JxlEncoderSetFrameDistance(settings, (float)distance) &&
           !JxlEncoderFrameSettingsSetOption(settings, JXL_ENC_FRAME_SETTING_EFFORT, effort) &&
           !JxlEncoderFrameSettingsSetOption(settings, JXL_ENC_FRAME_SETTING_RESPONSIVE, false) &&
           !JxlEncoderAddImageFrame(settings, &format, image->pixels,
                                    image->stride * (size_t)image->shape.height);
}

static bool fail_encoder(JxlEncoder *encoder, struct error *err)
{
    JxlEncoderError code = JxlEncoderGetError(encoder);
    return code == JXL_ENC_ERR_OOM
               ? fail_no_memory(err)
               : fail(err, ERR_INTERNAL, "writing JPEG XL: libjxl's error %d", code);
}

static bool add_input(JxlEncoder *encoder, const struct image *image,
                      const struct encode_options *options, struct bytes exif_box,
                      struct error *err)
{
    struct bytes xmp = buffer_bytes(options->metadata.xmp);
    if (((exif_box.size || xmp.size) && JxlEncoderUseBoxes(encoder) != JXL_ENC_SUCCESS) ||
        !set_basic_info(encoder, image->shape, options->lossless))
        return fail_encoder(encoder, err);
    if (!set_color_space(encoder, image->shape.channels, options->profile))
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "libjxl does not accept the picture's ICC profile; end the chain with srgb");
    if (!add_box(encoder, "Exif", exif_box) || !add_box(encoder, "xml ", xmp) ||
        !add_frame(encoder, image, options))
        return fail_encoder(encoder, err);
    JxlEncoderCloseInput(encoder);
    return true;
}

static bool take_output(JxlEncoder *encoder, struct buffer_pool *pool, struct file *file,
                        struct error *err)
{
    struct buffer *out = buffer_new(pool, FIRST_OUTPUT_BYTES, err);
    if (!out)
        return false;
    out->size = 0;
    JxlEncoderStatus status;
    do {
        uint8_t *next = out->data + out->size;
        size_t room = out->capacity - out->size;
        status = JxlEncoderProcessOutput(encoder, &next, &room);
        out->size = (size_t)(next - out->data);
    } while (status == JXL_ENC_NEED_MORE_OUTPUT && buffer_reserve(&out, 2 * out->capacity, err));
    if (status != JXL_ENC_SUCCESS && status != JXL_ENC_NEED_MORE_OUTPUT)
        fail_encoder(encoder, err);
    return keep_file_if(status == JXL_ENC_SUCCESS, out, file);
}

static bool make_exif_box(struct buffer_pool *pool, struct bytes exif, struct buffer **box,
                          struct error *err)
{
    *box = exif.size ? buffer_new(pool, JXL_EXIF_OFFSET_BYTES + exif.size, err) : NULL;
    if (*box)
        store_bytes(store_be32((*box)->data, 0), exif);
    return *box || !exif.size;
}

bool jxl_encode(const struct codec_env *env, const struct image *image,
                const struct encode_options *options, struct file *file, struct error *err)
{
    JxlEncoder *encoder = JxlEncoderCreate(NULL);
    void *runner = jxl_new_runner(env->threads);
    struct buffer *exif_box = NULL;
    bool ok = (encoder && runner &&
               !JxlEncoderSetParallelRunner(encoder, JxlThreadParallelRunner, runner)) ||
              fail_no_memory(err);
    ok = ok && make_exif_box(env->pool, buffer_bytes(options->metadata.exif), &exif_box, err) &&
         add_input(encoder, image, options, buffer_bytes(exif_box), err) &&
         take_output(encoder, env->pool, file, err);
    buffer_release(exif_box);
    JxlEncoderDestroy(encoder);
    JxlThreadParallelRunnerDestroy(runner);
    return ok;
}
