#include "compute/job/writing.h"

#include <inttypes.h>

#include "compute/codecs/array.h"
#include "compute/job/format.h"
#include "compute/job/value_range.h"
#include "compute/plan/build.h"
#include "compute/sandbox/coding.h"

static const struct job_output *request_of(const struct writing *writing)
{
    return &writing->work->order.request->outputs[writing->index];
}

static struct output_result *result_of(const struct writing *writing)
{
    return &writing->work->result.outputs[writing->index];
}

/* NULL if the input is no file. */
static struct file_source *input_of(const struct writing *writing)
{
    return file_source_of(writing->work->input);
}

static struct codec_env env_of(const struct writing *writing, int threads)
{
    struct codec_env env = work_codec_env(writing->work, threads);
    env.warnings = &result_of(writing)->warnings;
    return env;
}

const struct codec *writing_format(const struct writing *writing)
{
    if (!writing->plan->answers_image)
        return NULL;
    return choose_format(&writing->work->order, request_of(writing)->format, input_of(writing),
                         writing->plan);
}

int writing_frames(const struct writing *writing)
{
    const struct codec *format = writing_format(writing);
    return format && format->open_animation ? file_source_frames(input_of(writing)) : 1;
}

bool writing_check_frames(const struct writing *writing, const char *what, struct shape shape,
                          struct error *err)
{
    const struct context *context = writing->work->order.context;
    int frames = writing_frames(writing);
    if (frames == 1)
        return true;
    if (frames > context->max_frames)
        return fail(err, ERR_TOO_LARGE,
                    "the animation has %d frames; the limit is %d (setting: max-frames)", frames,
                    context->max_frames);
    return (int64_t)shape.width * shape.height <= context->max_pixels / frames ||
           fail(err, ERR_TOO_LARGE,
                "%s has %d frames of %d x %d; the limit is %" PRId64
                " pixels in all (setting: max-pixels)",
                what, frames, shape.width, shape.height, context->max_pixels);
}

struct encode_options writing_options(const struct writing *writing)
{
    const struct job_output *request = request_of(writing);
    const struct file_source *input = input_of(writing);
    const struct codec *format = writing_format(writing);
    struct encode_options options = request->options;
    options.input_was_indexed = input && input->header.is_indexed;
    if (request->inherits_lossless && input && input->header.codec == format)
        options.lossless = input->header.is_lossless;
    for (const struct format_quality *own = request->qualities; own && own->format; own++)
        if (own->format == format && own->quality)
            options.quality = own->quality;
    options.all_bands = writing->plan->env.all_bands;
    options.resolution = writing->plan->resolution;
    options.metadata = writing->metadata;
    if (format->holds_profile)
        options.profile = buffer_bytes(writing->plan->current.profile);
    return options;
}

struct shape writing_shape(const struct writing *writing, struct shape shape)
{
    const struct codec *format = writing_format(writing);
    return format && format->is_array ? array_shape(shape, &request_of(writing)->options) : shape;
}

struct encode_cost writing_cost(const struct writing *writing, struct shape shape)
{
    const struct codec *format = writing_format(writing);
    if (!format)
        return (struct encode_cost){0};
    struct encode_options options = writing_options(writing);
    return codec_encode_cost(format, shape, &options);
}

const struct gpu_coder *writing_find_encoder(const struct writing *writing, struct shape shape,
                                             const struct gpu_coders *coders)
{
    const struct codec *format = writing_format(writing);
    if (!coders || !format || writing->plan->finish_draws || writing_frames(writing) > 1 ||
        request_of(writing)->max_bytes || writing->work->order.request->exact)
        return NULL;
    struct encode_options options = writing_options(writing);
    return gpu_find_encoder(coders, format, shape, &options);
}

static bool choose_metadata(struct writing *writing, struct error *err)
{
    const struct file_source *input = input_of(writing);
    const struct plan *plan = writing->plan;
    struct codec_env env = env_of(writing, 1);
    struct metadata_target target = {writing_format(writing), plan_shape(plan), plan->resolution,
                                     .is_srgb = !plan->current.profile};
    return metadata_select(&env, input ? &input->header.metadata : &(struct metadata){0},
                           request_of(writing)->metadata, &target, &writing->metadata, err);
}

/* Halves are made while the array is written. */
static bool fit_samples(const struct writing *writing, const struct codec *format,
                        struct error *err)
{
    struct plan *plan = writing->plan;
    int bands = plan_has_bands(plan) ? plan_shape(plan).channels : 0;
    if (!plan_fit_format(plan, format, request_of(writing)->background, err))
        return false;
    result_of(writing)->warnings |= (unsigned)(plan_shape(plan).channels < bands)
                                    << WARNING_BANDS_DROPPED;
    struct shape written = writing_shape(writing, plan_shape(plan));
    return written.type == SAMPLE_F16 || plan_convert(plan, written.type, written.channels, err);
}

bool writing_prepare(struct writing *writing, struct error *err)
{
    struct plan *plan = writing->plan;
    const struct codec *format = writing_format(writing);
    if (!format)
        return true;
    return sandbox_check_writing(writing->work->order.context->sandbox, format, err) &&
           writing_check_frames(writing, "the result", plan_shape(plan), err) &&
           plan_value_range(plan, input_of(writing), format, &writing->value_limit, err) &&
           (!format->is_srgb || plan_convert_profile(plan, NULL, err)) &&
           fit_samples(writing, format, err) && choose_metadata(writing, err);
}

/* The last frame completes the file. */
static bool write_frame(struct writing *writing, const struct codec_env *env,
                        const struct image *image, struct error *err)
{
    const struct file_source *input = input_of(writing);
    const struct codec *format = writing_format(writing);
    struct encode_options options = writing_options(writing);
    if (!writing->animation)
        writing->animation = format->open_animation(format, &options, input->header.plays, err);
    struct frame_writer *writer = writing->animation;
    return writer && writer->add(writer, env, &(struct frame){*image, input->frame_seconds}, err) &&
           (input->frames_read < input->header.frames ||
            writer->finish(writer, env, &result_of(writing)->file, err));
}

/* The quality falls by imgproxy's steps. The last file is kept even if it is too large. */
static bool write_still(const struct writing *writing, struct codec_env env,
                        const struct image *image, struct error *err)
{
    env.quota = NULL; /* Its estimate has been checked. */
    const struct codec *format = writing_format(writing);
    struct encode_options options = writing_options(writing);
    double most = codec_is_lossy(format, &options) ? (double)request_of(writing)->max_bytes : 0;
    struct file file;
    while (sandbox_encode(&env, format, image, &options, &file, err)) {
        double excess = most > 0 ? (double)file.bytes.size / most : 0;
        if (excess <= 1 || options.quality <= 10) {
            result_of(writing)->file = file;
            return true;
        }
        buffer_release(file.buffer);
        options.quality = options.quality * (excess > 3 ? 1 : excess > 1.5 ? 2 : 3) / 4;
    }
    return false;
}

static bool warn_if_clipped(const struct writing *writing, const struct codec_env *env,
                            struct error *err)
{
    bool clipped = false;
    bool ok = writing->value_limit == 0 ||
              find_clipped(env, input_of(writing), writing->value_limit, &clipped, err);
    result_of(writing)->warnings |= (unsigned)clipped << WARNING_CLIPPED;
    return ok;
}

bool writing_add(struct writing *writing, const struct image *image, int threads, struct error *err)
{
    struct codec_env env = env_of(writing, threads);
    if (!warn_if_clipped(writing, &env, err))
        return false;
    if (!writing_format(writing) || !image->buffer)
        return true;
    size_t bytes = shape_bytes(image->shape) + writing_cost(writing, image->shape).bytes;
    return quota_check(env.quota, bytes, err) &&
           (writing_frames(writing) > 1 ? write_frame(writing, &env, image, err)
                                        : write_still(writing, env, image, err));
}

void writing_free(struct writing *writing)
{
    if (writing->animation)
        writing->animation->close(writing->animation);
    writing->animation = NULL;
    metadata_release(&writing->metadata);
}
