#include "compute/job/output.h"

#include <inttypes.h>

#include "compute/executors/gpu/source.h"
#include "compute/job/drawings.h"
#include "compute/job/format.h"
#include "compute/job/value_range.h"
#include "compute/plan/build.h"
#include "compute/sandbox/coding.h"

static const struct job_output *request_of(const struct output *output)
{
    return &output->work->order.request->outputs[output->index];
}

static struct output_result *result_of(const struct output *output)
{
    return &output->work->result.outputs[output->index];
}

/* The one that the picture will be written in, as far as the plan has got; NULL for none. */
static const struct codec *format_of(const struct output *output)
{
    const struct file_source *file = file_source_of(output->work->input);
    if (!output->plan.answers_image)
        return NULL;
    return choose_format(&output->work->order, request_of(output)->format, file, &output->plan);
}

int output_frames(const struct output *output)
{
    const struct codec *format = format_of(output);
    return format && format->open_animation
               ? file_source_frames(file_source_of(output->work->input))
               : 1;
}

static struct encode_options options_of(const struct output *output)
{
    const struct file_source *file = file_source_of(output->work->input);
    struct encode_options options = request_of(output)->options;
    options.input_was_indexed = file && file->header.is_indexed;
    if (request_of(output)->inherits_lossless && file && file->header.codec == format_of(output))
        options.lossless = file->header.is_lossless;
    for (const struct format_quality *own = request_of(output)->qualities; own && own->format;
         own++)
        if (own->format == format_of(output) && own->quality)
            options.quality = own->quality;
    options.resolution = output->plan.resolution;
    options.metadata = output->metadata;
    if (format_of(output)->holds_profile)
        options.profile = buffer_bytes(output->plan.current.profile);
    return options;
}

static struct encode_cost encode_cost_of(const struct output *output, struct shape shape)
{
    const struct codec *format = format_of(output);
    if (!format)
        return (struct encode_cost){0};
    struct encode_options options = options_of(output);
    return codec_encode_cost(format, shape, &options);
}

static const struct gpu_coder *find_encoder(const struct output *output, struct shape shape,
                                            const struct gpu_coders *coders)
{
    if (!coders || !format_of(output) || output->plan.finish_draws || output_frames(output) > 1 ||
        request_of(output)->max_bytes || output->work->order.request->exact)
        return NULL;
    struct encode_options options = options_of(output);
    return gpu_find_encoder(coders, format_of(output), shape, &options);
}

static bool check_frames(const struct output *output, const char *what, struct shape shape,
                         struct error *err)
{
    const struct context *context = output->work->order.context;
    int frames = output_frames(output);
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

static bool choose_metadata(struct output *output, struct error *err)
{
    const struct work_order *order = &output->work->order;
    const struct file_source *file = file_source_of(output->work->input);
    const struct plan *plan = &output->plan;
    atomic_uint warnings = 0;
    struct codec_env env = context_codec_env(order->context, order->deadline, 1);
    env.quota = order->quota;
    env.warnings = &warnings;
    struct metadata_target target = {format_of(output), plan_shape(plan), plan->resolution,
                                     .is_srgb = !plan->current.profile};
    bool ok = metadata_select(&env, file ? &file->header.metadata : &(struct metadata){0},
                              request_of(output)->metadata, &target, &output->metadata, err);
    result_of(output)->warnings |= warnings;
    return ok;
}

static bool fit_format(struct output *output, struct error *err)
{
    struct plan *plan = &output->plan;
    if (plan->rest.count || !plan->answers_image)
        return true;
    const struct codec *format = format_of(output);
    return sandbox_check_writing(output->work->order.context->sandbox, format, err) &&
           check_frames(output, "the result", plan_shape(plan), err) &&
           plan_value_range(plan, file_source_of(output->work->input), format, &output->value_limit,
                            err) &&
           (!format->is_srgb || plan_convert_profile(plan, NULL, err)) &&
           plan_fit_format(plan, format, request_of(output)->background, err) &&
           choose_metadata(output, err);
}

bool output_plan(struct output *output, const struct plan_env *env, struct source *input,
                 struct chain chain, struct error *err)
{
    struct plan *plan = &output->plan;
    struct codec_env reading = context_codec_env(output->work->order.context, env->deadline, 1);
    input = drawing_for(input, chain, &reading, err);
    if (!input || !plan_build(plan, env, input, chain, err) ||
        !check_frames(output, "the animation", output->work->input->shape, err) ||
        !fit_format(output, err))
        return false;
    output->estimate = plan_estimate(plan, run_of_plan(plan).rect, env->threads);
    return true;
}

bool output_resume(struct output *output, struct runner *runner, struct error *err)
{
    bool waited = output->plan.rest.count;
    return work_resume(output->work, &output->plan, runner, err) &&
           (!waited || fit_format(output, err));
}

void output_add_needs(const struct output *output, const struct gpu_coders *coders,
                      struct needs *needs)
{
    const struct plan *plan = &output->plan;
    struct shape shape = plan->rest.count ? plan->forecast.shape : plan->current.step->shape;
    struct encode_cost cost = encode_cost_of(output, shape);
    const struct gpu_coder *encoder = find_encoder(output, shape, coders);
    size_t encoding_bytes = output->estimate.result_bytes + cost.bytes;
    struct plan_estimate run = output->estimate;
    if (encoder) {
        struct encode_options options = options_of(output);
        run.gpu_seconds += encoder->codec->encode_seconds(shape, &options);
    } else {
        needs->encode_seconds += cost.seconds;
        needs->result_bytes += run.result_bytes;
    }
    if (plan->rest.count) {
        /* The calls that wait may well make the picture smaller. */
        needs->likely_bytes += plan->forecast.bytes + run.host_bytes + encoding_bytes;
        run.host_bytes = 0;
    } else {
        run.host_bytes = max_size(run.host_bytes, encoding_bytes);
    }
    needs_add_run(needs, &run);
}

/* Leaves the file empty if the device would not write it, but is sound. */
static bool run_to_file(struct output *output, struct run run, const struct gpu_coder *encoder,
                        struct executor *executor, struct error *err)
{
    struct run_result ran;
    run.to_host = false;
    run.to_device = true;
    if (!work_run(output->work, run, &ran, err))
        return false;
    struct encode_options options = options_of(output);
    struct file file;
    double start = clock_now();
    bool wrote = encoder->codec->encode(executor->lane, encoder->host_pool,
                                        gpu_image_of_source(ran.on_device), &options, &file, err);
    run_result_release(&ran);
    if (!wrote)
        return err->code != ERR_DEVICE_LOST;
    result_of(output)->file = file;
    output->work->result.seconds[STAGE_ENCODE] += clock_now() - start;
    executor->encoded_by = encoder;
    return true;
}

bool output_run(struct output *output, struct rect rect, struct executor *executor,
                struct error *err)
{
    struct output_result *result = result_of(output);
    struct run run = {&output->plan, output->plan.current.step, rect, .to_host = true};
    result->format = format_of(output);
    result->shape = shape_of_part(run.step->shape, rect);
    const struct gpu_coder *encoder =
        rect_is_empty(rect) ? NULL : find_encoder(output, result->shape, executor->coders);
    if (encoder && !run_to_file(output, run, encoder, executor, err))
        return false;
    return result->file.buffer || work_run(output->work, run, &output->ran, err);
}

/* The last frame completes the file. */
static bool write_frame(struct output *output, struct codec_env env,
                        const struct encode_options *options, struct error *err)
{
    const struct file_source *input = file_source_of(output->work->input);
    const struct codec *format = format_of(output);
    if (!output->writer)
        output->writer = format->open_animation(format, options, input->header.plays, err);
    struct frame_writer *writer = output->writer;
    env.quota = output->work->order.quota;
    return writer &&
           writer->add(writer, &env, &(struct frame){output->ran.image, input->frame_seconds},
                       err) &&
           (input->frames_read < input->header.frames ||
            writer->finish(writer, &env, &result_of(output)->file, err));
}

/* The quality falls by imgproxy's steps. The last file is kept even if it is too large. */
static bool write_still(struct output *output, const struct codec_env *env,
                        struct encode_options options, struct error *err)
{
    const struct codec *format = format_of(output);
    bool is_lossy =
        format != &codec_png && format != &codec_gif && format != &codec_tiff && !options.lossless;
    double most = (double)request_of(output)->max_bytes;
    struct file file;
    while (sandbox_encode(env, format, &output->ran.image, &options, &file, err)) {
        double excess = most > 0 && is_lossy ? (double)file.bytes.size / most : 0;
        if (excess <= 1 || options.quality <= 10) {
            result_of(output)->file = file;
            return true;
        }
        buffer_release(file.buffer);
        options.quality = options.quality * (excess > 3 ? 1 : excess > 1.5 ? 2 : 3) / 4;
    }
    return false;
}

static bool write_file(struct output *output, int threads, struct error *err)
{
    const struct work_order *order = &output->work->order;
    const struct image *image = &output->ran.image;
    struct codec_env env = context_codec_env(order->context, order->deadline, threads);
    struct encode_options options = options_of(output);
    size_t bytes = shape_bytes(image->shape) + encode_cost_of(output, image->shape).bytes;
    if (!quota_check(order->quota, bytes, err))
        return false;
    if (output_frames(output) > 1)
        return write_frame(output, env, &options, err);
    atomic_uint warnings = 0;
    env.warnings = &warnings;
    bool wrote = write_still(output, &env, options, err);
    result_of(output)->warnings |= warnings;
    return wrote;
}

/* A file that waits for others gives back what its buffer has to spare. */
static bool shrink_to_fit(struct file *file, struct buffer_pool *pool, struct error *err)
{
    if (!file->buffer || file->buffer->capacity <= file->bytes.size + file->bytes.size / 8 + KIB)
        return true;
    struct buffer *copy = buffer_copy(pool, file->bytes, err);
    if (!copy)
        return false;
    buffer_release(file->buffer);
    *file = (struct file){buffer_bytes(copy), copy};
    return true;
}

static bool warn_if_clipped(struct output *output, int threads, struct error *err)
{
    const struct work_order *order = &output->work->order;
    struct codec_env env = context_codec_env(order->context, order->deadline, threads);
    bool clipped = false;
    bool ok = output->value_limit == 0 || find_clipped(&env, file_source_of(output->work->input),
                                                       output->value_limit, &clipped, err);
    result_of(output)->warnings |= (unsigned)clipped << WARNING_CLIPPED;
    return ok;
}

/* The plan knows only the picture. */
static void describe_file(const struct output *output, struct image_info *info)
{
    const struct file_source *file = file_source_of(output->work->input);
    if (!file)
        return;
    info->frames = file->header.frames;
    info->orientation = file->header.orientation;
    info->has_alpha &= !file->read.all_bands;
}

bool output_encode(struct output *output, int threads, struct error *err)
{
    const struct work_order *order = &output->work->order;
    struct output_result *result = result_of(output);
    struct run_result *ran = &output->ran;
    double start = clock_now();
    /* The findings of an animation are those of its first frame. */
    struct findings later = {0};
    bool finished = plan_finish(&output->plan, &ran->image, ran->tally,
                                output->writer ? &later : &result->findings, err);
    buffer_release(later.storage);
    if (!finished || !warn_if_clipped(output, threads, err) ||
        (result->format && ran->image.buffer && !write_file(output, threads, err)))
        return false;
    if (result->findings.kind == FINDINGS_INFO)
        describe_file(output, &result->findings.info);
    output->work->result.seconds[STAGE_ENCODE] += clock_now() - start;
    run_result_release(ran);
    output->is_done = !output->writer || result->file.buffer;
    if (!output->is_done)
        return true;
    if (result->findings.kind != FINDINGS_INFO &&
        output_frames(output) < file_source_frames(file_source_of(output->work->input)))
        result->warnings |= 1U << WARNING_FRAMES_DROPPED;
    output_free(output);
    /* A lone file has been reserved for, but not the text that findings become. */
    if (order->request->output_count == 1 && !order->request->batch && !result->findings.storage)
        return true;
    return shrink_to_fit(&result->file, order->context->pool, err) &&
           quota_take(order->quota,
                      input_result_bytes(&(struct input_result){.outputs = result}, 1), err);
}

void output_free(struct output *output)
{
    if (output->writer)
        output->writer->close(output->writer);
    output->writer = NULL;
    run_result_release(&output->ran);
    plan_free(&output->plan);
    metadata_release(&output->metadata);
}
