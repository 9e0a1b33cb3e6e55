#include "compute/codecs/jxl/header.h"

#include <limits.h>
#include <math.h>

#include "compute/codecs/exif.h"
#include "compute/codecs/jxl/common.h"
#include "compute/codecs/support.h"
#include "compute/color/cmyk.h"
#include "compute/color/profile.h"
#include "compute/color/spaces.h"

#define MAX_LAYERS 100000
#define MAX_BOX_BYTES (16 * MIB) /* Of metadata, which may be compressed. */
#define FIRST_BOX_BYTES (64 * KIB)
#define REFERENCE_FRAMES 4

/* Before 0.9, the calls about colour took a pixel format that they did not use. */
#if JPEGXL_NUMERIC_VERSION < JPEGXL_COMPUTE_NUMERIC_VERSION(0, 9, 0)
#define ORIGINAL_COLORS NULL, JXL_COLOR_PROFILE_TARGET_ORIGINAL
#else
#define ORIGINAL_COLORS JXL_COLOR_PROFILE_TARGET_ORIGINAL
#endif

/* One pass over the file's boxes and the headers of its layers, of which frames are made. */
struct survey {
    const struct codec_env *env;
    struct image_header *header;
    JxlDecoder *decoder;
    JxlBasicInfo info;
    int layers;
    double pixels;        /* Of the layers up to the end of the page that is asked for. */
    double largest_layer; /* In pixels. A layer may reach far beyond the picture. */
    bool has_last_layer, was_jpeg, has_inks;
    struct buffer *box; /* The metadata box that is being read, or NULL. */
    bool box_is_exif;
};

JxlDecoder *jxl_new_decoder(struct bytes file, int events, struct error *err)
{
    JxlDecoder *decoder = JxlDecoderCreate(NULL);
    /* Success is 0. The input is left open, so that a cut-off file differs from a damaged one. */
    if (decoder && !JxlDecoderSubscribeEvents(decoder, events) &&
        !JxlDecoderSetKeepOrientation(decoder, true) &&
        !JxlDecoderSetInput(decoder, file.data, file.size))
        return decoder;
    JxlDecoderDestroy(decoder);
    (void)fail_no_memory(err);
    return NULL;
}

bool jxl_explain(JxlDecoderStatus status, struct error *err)
{
    return status == JXL_DEC_NEED_MORE_INPUT
               ? fail_cut_off(err, "JPEG XL")
               : fail_damaged(err, "JPEG XL", "libjxl cannot decode it");
}

bool jxl_lacks_own_colors(const JxlDecoder *decoder)
{
    JxlBasicInfo info;
    JxlColorEncoding encoding;
    return !JxlDecoderGetBasicInfo(decoder, &info) && !info.uses_original_profile &&
           JxlDecoderGetColorAsEncodedProfile(decoder, ORIGINAL_COLORS, &encoding);
}

bool jxl_find_black(const JxlDecoder *decoder, uint32_t *channel)
{
    JxlExtraChannelInfo info;
    for (*channel = 0; !JxlDecoderGetExtraChannelInfo(decoder, *channel, &info); ++*channel)
        if (info.type == JXL_CHANNEL_BLACK)
            return true;
    return false;
}

static bool read_basic_info(struct survey *survey, struct error *err)
{
    JxlBasicInfo *info = &survey->info;
    JxlDecoderGetBasicInfo(survey->decoder, info);
    survey->has_inks = jxl_find_black(survey->decoder, &(uint32_t){0});
    if (survey->has_inks && !(info->uses_original_profile && info->num_color_channels == 3))
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "JPEG XL with a black channel is read only if its colours are stored as CMY, "
                    "not as XYB or grey");
    for (uint32_t i = 0; i < info->num_extra_channels; i++) {
        JxlExtraChannelInfo channel;
        JxlDecoderGetExtraChannelInfo(survey->decoder, i, &channel);
        if (channel.type != JXL_CHANNEL_ALPHA && channel.type != JXL_CHANNEL_SPOT_COLOR &&
            channel.type != JXL_CHANNEL_BLACK)
            survey->header->warnings |= 1U << WARNING_BANDS_DROPPED;
    }
    enum sample_type type = info->exponent_bits_per_sample && !survey->has_inks ? SAMPLE_F32
                            : info->bits_per_sample > 8                         ? SAMPLE_U16
                                                                                : SAMPLE_U8;
    int channels = (int)info->num_color_channels + (info->alpha_bits > 0);
    return image_header_set_shape(survey->env, survey->header, info->xsize, info->ysize, channels,
                                  type, err);
}

bool jxl_copy_profile(const struct codec_env *env, const JxlDecoder *decoder,
                      struct buffer **profile, struct error *err)
{
    size_t size;
    *profile = NULL;
    if (JxlDecoderGetICCProfileSize(decoder, ORIGINAL_COLORS, &size) || size > PROFILE_MAX_BYTES)
        return true;
    if (!quota_check(env->quota, size, err))
        return false;
    *profile = buffer_new(env->pool, size, err);
    if (!*profile)
        return false;
    if (JxlDecoderGetColorAsICCProfile(decoder, ORIGINAL_COLORS, (*profile)->data, size)) {
        buffer_release(*profile);
        *profile = NULL;
    }
    return true;
}

static bool read_profile(struct survey *survey, struct error *err)
{
    struct buffer *profile;
    if (!jxl_copy_profile(survey->env, survey->decoder, &profile, err))
        return false;
    /* A lossy picture is decoded to sRGB if its profile is more than curves and a matrix. */
    bool serves = profile && (!jxl_lacks_own_colors(survey->decoder) ||
                              profile_is_matrix(buffer_bytes(profile)));
    bool ok = !serves ||
              image_header_set_profile(survey->env, survey->header, buffer_bytes(profile), err);
    buffer_release(profile);
    return ok;
}

/* 0 if they have no code point. */
static int primaries_of(const JxlColorEncoding *encoding)
{
    if (encoding->color_space == JXL_COLOR_SPACE_GRAY)
        return CICP_PRIMARIES_SRGB;
    if (encoding->primaries == JXL_PRIMARIES_P3 && encoding->white_point == JXL_WHITE_POINT_DCI)
        return CICP_PRIMARIES_DCI_P3;
    if (encoding->primaries == JXL_PRIMARIES_CUSTOM || encoding->white_point != JXL_WHITE_POINT_D65)
        return 0;
    return encoding->primaries == JXL_PRIMARIES_P3 ? CICP_PRIMARIES_DISPLAY_P3
                                                   : (int)encoding->primaries;
}

/* libjxl makes a profile of any colour space, but one that does not tell sRGB or HDR apart. */
static bool read_color_space(struct survey *survey, struct error *err)
{
    if (survey->has_inks)
        return true; /* They become sRGB. */
    JxlColorEncoding encoding;
    if (JxlDecoderGetColorAsEncodedProfile(survey->decoder, ORIGINAL_COLORS, &encoding))
        return read_profile(survey, err);
    struct cicp cicp = {primaries_of(&encoding), (int)encoding.transfer_function};
    if (!cicp_is_hdr(cicp) && !(cicp.primaries && cicp.transfer == CICP_TRANSFER_SRGB))
        return read_profile(survey, err);
    struct profile_storage storage;
    struct bytes profile = profile_of_cicp(cicp, survey->header->shape.channels, &storage);
    return image_header_set_profile(survey->env, survey->header, profile, err);
}

static bool count_layer(struct survey *survey, struct error *err)
{
    const struct codec_env *env = survey->env;
    JxlFrameHeader layer;
    JxlDecoderGetFrameHeader(survey->decoder, &layer);
    if (++survey->layers > MAX_LAYERS)
        return fail(err, ERR_TOO_LARGE, "the JPEG XL file has over %d frames or layers",
                    MAX_LAYERS);
    double pixels = fmax((double)layer.layer_info.xsize * layer.layer_info.ysize,
                         (double)survey->info.xsize * survey->info.ysize);
    if (env->read.all_frames || survey->header->frames <= env->read.page) {
        survey->pixels += pixels;
        survey->largest_layer = fmax(survey->largest_layer, pixels);
    }
    survey->header->frames += layer.duration > 0 || layer.is_last;
    survey->has_last_layer = layer.is_last;
    return survey->pixels <= (double)env->max_pixels ||
           fail(err, ERR_TOO_LARGE,
                "the frames and layers of the JPEG XL file have over %.0f pixels (setting: "
                "max-pixels)",
                (double)env->max_pixels);
}

/* Takes the box back from the decoder, with the size of what it has written. */
static void reclaim_box(struct survey *survey)
{
    survey->box->size = survey->box->capacity - JxlDecoderReleaseBoxBuffer(survey->decoder);
}

static void lend_box(struct survey *survey)
{
    struct buffer *box = survey->box;
    JxlDecoderSetBoxBuffer(survey->decoder, box->data + box->size, box->capacity - box->size);
}

static bool grow_box(struct survey *survey, struct error *err)
{
    reclaim_box(survey);
    size_t capacity = 2 * survey->box->capacity;
    if (capacity > MAX_BOX_BYTES)
        return fail(err, ERR_TOO_LARGE, "the JPEG XL file has over %zu MiB of metadata in one box",
                    MAX_BOX_BYTES / MIB);
    if (!quota_check(survey->env->quota, 2 * capacity, err) ||
        !buffer_reserve(&survey->box, capacity, err))
        return false;
    lend_box(survey);
    return true;
}

static bool finish_box(struct survey *survey, struct error *err)
{
    if (!survey->box)
        return true;
    reclaim_box(survey);
    struct bytes contents = buffer_bytes(survey->box);
    bool ok = true;
    if (!survey->box_is_exif)
        ok = keep_metadata(survey->env, &survey->header->metadata.xmp, contents, err);
    else if (contents.size > JXL_EXIF_OFFSET_BYTES)
        ok = exif_describe(
            survey->env,
            bytes_from(contents, JXL_EXIF_OFFSET_BYTES + (size_t)load_be32(contents.data)),
            survey->header, err);
    buffer_release(survey->box);
    survey->box = NULL;
    return ok;
}

static bool begin_box(struct survey *survey, struct error *err)
{
    JxlBoxType type;
    if (JxlDecoderGetBoxType(survey->decoder, type, true))
        return true;
    survey->was_jpeg |= memcmp(type, "jbrd", sizeof type) == 0;
    survey->box_is_exif = memcmp(type, "Exif", sizeof type) == 0;
    if (!survey->box_is_exif &&
        !(survey->env->read.keeps_metadata && memcmp(type, "xml ", sizeof type) == 0))
        return true;
    survey->box = buffer_new(survey->env->pool, FIRST_BOX_BYTES, err);
    if (!survey->box)
        return false;
    survey->box->size = 0;
    lend_box(survey);
    return true;
}

static bool walk(struct survey *survey, struct error *err)
{
    for (bool ok = true; ok;) {
        JxlDecoderStatus status = JxlDecoderProcessInput(survey->decoder);
        if (status == JXL_DEC_BASIC_INFO)
            ok = read_basic_info(survey, err);
        else if (status == JXL_DEC_COLOR_ENCODING)
            ok = read_color_space(survey, err);
        else if (status == JXL_DEC_FRAME)
            ok = count_layer(survey, err);
        else if (status == JXL_DEC_BOX)
            ok = finish_box(survey, err) && begin_box(survey, err);
        else if (status == JXL_DEC_BOX_NEED_MORE_OUTPUT && survey->box)
            ok = grow_box(survey, err);
        else /* Whatever follows the last layer's header, only decoding can find it lacking. */
            return survey->has_last_layer ? finish_box(survey, err) : jxl_explain(status, err);
    }
    return false;
}

static void conclude(const struct survey *survey, size_t file_bytes)
{
    struct image_header *header = survey->header;
    const JxlBasicInfo *info = &survey->info;
    header->orientation = (int)info->orientation; /* EXIF's only repeats it. */
    header->is_lossless = info->uses_original_profile && !survey->was_jpeg;
    header->is_animation = header->frames > 1;
    header->plays = info->animation.num_loops > INT_MAX ? 0 : (int)info->animation.num_loops;
    if (header->is_animation && !survey->env->read.all_frames)
        header->warnings |= 1U << WARNING_FRAMES_DROPPED;

    /* libjxl works in planes of 32 bits, and in colour even on grey. */
    double plane_bytes = 4 * (survey->largest_layer + 256.0 * (info->xsize + info->ysize));
    double copies = 3 + (survey->layers > 1 ? REFERENCE_FRAMES : 0);
    header->working_bytes = (size_t)(plane_bytes * (3.0 + info->num_extra_channels) * copies) +
                            2 * file_bytes + 16 * MIB;
    double seconds =
        1e-9 * ((header->is_lossless ? 100 : 15) * survey->pixels + 30.0 * (double)file_bytes);
    if (survey->has_inks) {
        header->working_bytes += CMYK_WORKING_BYTES + (size_t)plane_bytes;
        seconds += 1e-9 * CMYK_PIXEL_NS * survey->pixels;
    }
    header->decode_seconds = survey->env->read.all_frames ? seconds / header->frames : seconds;
}

bool jxl_read_header(const struct codec_env *env, struct file file, struct image_header *header,
                     struct error *err)
{
    int events = JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME | JXL_DEC_BOX;
    /* libjxl copies a codestream that is cut into several boxes. */
    if (!quota_check(env->quota, 2 * file.bytes.size, err))
        return false;
    struct survey survey = {env, header, jxl_new_decoder(file.bytes, events, err)};
    if (!survey.decoder)
        return false;
    JxlDecoderSetCoalescing(survey.decoder, false);
    JxlDecoderSetDecompressBoxes(survey.decoder, true);
    header->frames = 0;
    bool ok = walk(&survey, err) && check_page(env, header->frames, err);
    if (ok)
        conclude(&survey, file.bytes.size);
    JxlDecoderDestroy(survey.decoder);
    buffer_release(survey.box);
    return ok;
}
