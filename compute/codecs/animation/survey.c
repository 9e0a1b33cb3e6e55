#include "compute/codecs/animation/survey.h"

#include <inttypes.h>

#include "compute/codecs/support.h"

/* The most that the setting max-frames can be. It bounds the time that a header takes. */
#define MAX_PATCHES 100000
/* What libwebp needs beside a picture, which is more than libpng or giflib do. */
#define DECODER_BYTES (4 * MIB)
#define DECODER_BYTES_PER_PIXEL 5
#define CANVAS_NS_PER_BYTE 0.2

/* Sums over the patches that have to be decoded. */
struct survey {
    bool is_opaque; /* The canvas, as the next patch finds it. */
    bool needs_alpha;
    int64_t pixels, bytes;
    int64_t oversized_pixels; /* Of the patches that are larger than the canvas. */
    size_t most_working_bytes;
};

static void add_patch(struct survey *survey, const struct patch *patch, struct shape canvas)
{
    struct rect all = shape_rect(canvas);
    bool covers = rect_equal(rect_intersect(patch->rect, all), all);
    bool is_opaque =
        patch->has_alpha ? survey->is_opaque && patch->blends : survey->is_opaque || covers;
    survey->needs_alpha |= !is_opaque;
    if (patch->disposal != DISPOSE_RESTORE)
        survey->is_opaque = is_opaque && patch->disposal == DISPOSE_KEEP;

    int64_t pixels = (int64_t)patch->rect.width * patch->rect.height;
    survey->pixels += pixels;
    survey->oversized_pixels += pixels > (int64_t)all.width * all.height ? pixels : 0;
    survey->bytes += (int64_t)patch->data.size;
    size_t per_pixel = 4 * (size_t)sample_bytes(canvas.type) + DECODER_BYTES_PER_PIXEL;
    survey->most_working_bytes =
        max_size(survey->most_working_bytes, (size_t)pixels * per_pixel + patch->data.size);
}

/* Damage to a later frame matters only to a request that wants the frame. */
static bool forgive(const struct codec_env *env, struct image_header *header, int count,
                    struct error *err)
{
    if (err->code != ERR_DAMAGED_IMAGE || (env->read.has_page && count <= env->read.page))
        return false;
    header->warnings |= 1U << (env->read.all_frames ? WARNING_INCOMPLETE : WARNING_FRAMES_DROPPED);
    if (!env->read.all_frames || env->read.lenient)
        return true;
    struct error cause = *err;
    return fail(err, ERR_DAMAGED_IMAGE, "%s; lenient=true gives the frames that are whole",
                cause.detail);
}

static bool count_patches(const struct patch_format *format, const struct codec_env *env,
                          struct file file, struct image_header *header, struct survey *survey,
                          struct error *err)
{
    struct patch_cursor cursor = {file.bytes, header};
    int count = 0;
    for (struct patch patch;; count++) {
        if (!format->find(env, &cursor, &patch, err)) {
            if (forgive(env, header, count, err))
                break;
            return false;
        }
        if (!patch.data.data)
            break;
        if (count == MAX_PATCHES)
            return fail(err, ERR_TOO_LARGE, "the animation has over %d frames", MAX_PATCHES);
        if (env->read.all_frames || count <= env->read.page)
            add_patch(survey, &patch, header->shape);
    }
    header->frames = max_int(count, 1);
    header->is_animation = count > 1;
    header->plays = cursor.plays;
    return true;
}

bool animation_survey(const struct patch_format *format, const struct codec_env *env,
                      struct file file, struct image_header *header, struct error *err)
{
    struct survey survey = {0};
    if (!count_patches(format, env, file, header, &survey, err))
        return false;
    if (header->is_animation && !env->read.all_frames)
        header->warnings |= 1U << WARNING_FRAMES_DROPPED;
    if (!animation_is_wanted(env, header))
        return true;

    /* Whole frames are counted by the job, once it knows that an output takes them. */
    int64_t pixels = env->read.all_frames ? survey.oversized_pixels : survey.pixels;
    if (pixels > env->max_pixels)
        return fail(err, ERR_TOO_LARGE,
                    "the frames to decode have %" PRId64 " pixels; the limit is %" PRId64
                    " (setting: max-pixels)",
                    pixels, env->max_pixels);
    header->shape.channels = (has_color(header->shape.channels) ? 3 : 1) + survey.needs_alpha;
    size_t canvas_bytes = shape_bytes(header->shape);
    header->working_bytes = 2 * canvas_bytes + survey.most_working_bytes + DECODER_BYTES;
    double ns = format->pixel_ns * (double)survey.pixels + format->byte_ns * (double)survey.bytes;
    header->decode_seconds = 1e-9 * (ns / (env->read.all_frames ? header->frames : 1) +
                                     CANVAS_NS_PER_BYTE * (double)canvas_bytes);
    return true;
}
