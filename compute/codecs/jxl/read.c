/* Decoding JPEG XL through libjxl 0.7 or later, a frame at a time. */
#include <jxl/encode.h>
#include <stdlib.h>

#include "compute/codecs/jxl/common.h"
#include "compute/codecs/jxl/header.h"
#include "compute/codecs/jxl/inks.h"
#include "compute/codecs/jxl/write.h"
#include "compute/codecs/support.h"
#include "compute/color/profile.h"
#include "kernels/maths/pixel.h"

struct reading {
    struct frame_reader reader;
    const struct image_header *header;
    JxlDecoder *decoder;
    void *runner;
    /* From sRGB to the file's profile, if libjxl leaves that to be done. */
    struct profile_transform transform;
    struct arena arena;
    struct jxl_inks inks;
    const struct image *image; /* That is being filled. */
};

/* Linear light is not clipped to sRGB's gamut, so it loses nothing on the way to the profile. */
static bool choose_colors(struct reading *reading, const struct codec_env *env, struct error *err)
{
    const struct image_header *header = reading->header;
    if (!jxl_lacks_own_colors(reading->decoder))
        return jxl_inks_open(&reading->inks, env, reading->decoder, header->shape, err);
    if (!profile_transform((struct bytes){0}, buffer_bytes(header->profile), &reading->arena,
                           &reading->transform, err))
        return false;
    JxlColorEncoding encoding;
    if (reading->transform.kind == TRANSFORM_MATRIX)
        JxlColorEncodingSetToLinearSRGB(&encoding, !has_color(header->shape.channels));
    else
        JxlColorEncodingSetToSRGB(&encoding, !has_color(header->shape.channels));
    return !JxlDecoderSetPreferredColorProfile(reading->decoder, &encoding) ||
           jxl_explain(JXL_DEC_ERROR, err);
}

static float from_light(const struct profile_transform *transform, size_t channel, struct pixel p)
{
    const float *row = transform->matrix + 3 * channel;
    const float *curve = transform->from_linear + channel * PROFILE_CURVE_POINTS;
    float light = clamp_unit(row[0] * p.r + row[1] * p.g + row[2] * p.b);
    float place = sqrtf(light) * (PROFILE_CURVE_POINTS - 1);
    int below = min_int((int)place, PROFILE_CURVE_POINTS - 2);
    return lerp_float(curve[below], curve[below + 1], place - (float)below);
}

/* Several threads call it at once, for different pixels. */
static void store_converted(void *context, size_t x, size_t y, size_t count, const void *floats)
{
    const struct reading *reading = context;
    const struct profile_transform *transform = &reading->transform;
    struct shape shape = reading->image->shape;
    uint8_t *to = image_at(reading->image, (int)x, (int)y);
    for (int i = 0; i < (int)count; i++) {
        struct pixel p = load_pixel(floats, i, SAMPLE_F32, shape.channels);
        store_pixel(to, i, shape.type, shape.channels,
                    make_pixel(from_light(transform, 0, p), from_light(transform, 1, p),
                               from_light(transform, 2, p), p.a));
    }
}

static JxlDecoderStatus set_output(struct reading *reading)
{
    const struct image *image = reading->image;
    JxlPixelFormat format = jxl_format_of(image);
    if (reading->transform.kind != TRANSFORM_MATRIX)
        return JxlDecoderSetImageOutBuffer(reading->decoder, &format, image->pixels,
                                           shape_bytes(image->shape));
    format = (JxlPixelFormat){format.num_channels, JXL_TYPE_FLOAT};
    return JxlDecoderSetImageOutCallback(reading->decoder, &format, store_converted, reading);
}

static double frame_seconds(const JxlDecoder *decoder)
{
    JxlBasicInfo info;
    JxlFrameHeader frame;
    if (JxlDecoderGetBasicInfo(decoder, &info) || JxlDecoderGetFrameHeader(decoder, &frame) ||
        !info.have_animation)
        return 0;
    return (double)frame.duration * info.animation.tps_denominator / info.animation.tps_numerator;
}

static bool fill_frame(struct reading *reading, const struct codec_env *env, struct frame *frame,
                       struct error *err)
{
    reading->image = &frame->image;
    for (;;) {
        JxlDecoderStatus status = JxlDecoderProcessInput(reading->decoder);
        if (status == JXL_DEC_FULL_IMAGE)
            return jxl_inks_to_srgb(&reading->inks, env, &frame->image, err);
        if (status == JXL_DEC_FRAME) {
            frame->seconds = frame_seconds(reading->decoder);
        } else if (status == JXL_DEC_COLOR_ENCODING) {
            if (!choose_colors(reading, env, err))
                return false;
        } else if (status != JXL_DEC_NEED_IMAGE_OUT_BUFFER || set_output(reading) ||
                   jxl_inks_set_output(&reading->inks, reading->decoder)) {
            return jxl_explain(status, err);
        }
    }
}

static bool next_frame(struct frame_reader *reader, const struct codec_env *env,
                       struct frame *frame, struct error *err)
{
    struct reading *reading = CONTAINER_OF(reader, struct reading, reader);
    return image_new(&frame->image, env->pool, reading->header->shape, err) &&
           keep_image_if(fill_frame(reading, env, frame, err) &&
                             check_finite(env, &frame->image, err),
                         &frame->image);
}

static void close_frames(struct frame_reader *reader)
{
    struct reading *reading = CONTAINER_OF(reader, struct reading, reader);
    JxlDecoderDestroy(reading->decoder);
    JxlThreadParallelRunnerDestroy(reading->runner);
    arena_free(&reading->arena);
    jxl_inks_close(&reading->inks);
    free(reading);
}

/* It begins at the page that is asked for. */
static struct frame_reader *jxl_open_frames(const struct codec_env *env, struct file file,
                                            const struct image_header *header, struct error *err)
{
    struct reading *reading = malloc(sizeof *reading);
    if (!reading) {
        (void)fail_no_memory(err);
        return NULL;
    }
    int events = JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME | JXL_DEC_FULL_IMAGE;
    JxlDecoder *decoder = jxl_new_decoder(file.bytes, events, err);
    *reading =
        (struct reading){{next_frame, close_frames}, header, decoder, jxl_new_runner(env->threads)};
    if (!decoder || !reading->runner ||
        JxlDecoderSetParallelRunner(decoder, JxlThreadParallelRunner, reading->runner) ||
        JxlDecoderSetUnpremultiplyAlpha(decoder, true)) {
        close_frames(&reading->reader);
        (void)fail_no_memory(err);
        return NULL;
    }
    JxlDecoderSkipFrames(decoder, (size_t)env->read.page);
    return &reading->reader;
}

static bool jxl_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    struct frame_reader *reader = jxl_open_frames(env, file, header, err);
    if (!reader)
        return false;
    struct frame frame = {0};
    bool ok = next_frame(reader, env, &frame, err);
    close_frames(reader);
    *image = frame.image;
    return ok;
}

const struct codec worker_codec_jxl = {
    .read_header = jxl_read_header,
    .decode = jxl_decode,
    .open_frames = jxl_open_frames,
    .encode = jxl_encode,
};
