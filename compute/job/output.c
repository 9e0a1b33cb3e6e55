#include "compute/job/output.h"

#include "compute/executors/gpu/pack.h"
#include "compute/executors/gpu/source.h"
#include "compute/job/drawings.h"

static struct output_result *result_of(const struct output *output)
{
    return &output->work->result.outputs[output->index];
}

/* Once the chain is planned to its end. */
static bool fit_format(struct output *output, struct error *err)
{
    return output->plan.rest.count || writing_prepare(&output->writing, err);
}

bool output_plan(struct output *output, const struct plan_env *env, struct source *input,
                 struct chain chain, struct error *err)
{
    struct plan *plan = &output->plan;
    output->writing = (struct writing){output->work, output->index, plan};
    struct codec_env reading = work_codec_env(output->work, 1);
    input = drawing_for(input, chain, &reading, err);
    if (!input || !plan_build(plan, env, input, chain, err) ||
        !writing_check_frames(&output->writing, "the animation", output->work->input->shape, err) ||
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

static bool can_stack(const struct output *output)
{
    const struct plan *plan = &output->plan;
    return output->work->order.stack && !plan->rest.count && !plan->finish && !plan->tally.step &&
           shape_bytes(plan_shape(plan)) <= MAX_PACKED_BYTES;
}

void output_add_needs(const struct output *output, const struct gpu_coders *coders,
                      struct needs *needs)
{
    const struct plan *plan = &output->plan;
    struct shape shape = plan->rest.count ? plan->forecast.shape : plan->current.step->shape;
    struct encode_cost cost = writing_cost(&output->writing, shape);
    const struct gpu_coder *encoder = writing_find_encoder(&output->writing, shape, coders);
    size_t encoding_bytes = output->estimate.result_bytes + cost.bytes;
    struct plan_estimate run = output->estimate;
    if (encoder) {
        struct encode_options options = writing_options(&output->writing);
        run.gpu_seconds += encoder->codec->encode_seconds(shape, &options);
    } else if (coders && can_stack(output)) {
        needs->result_bytes += shape_bytes(writing_shape(&output->writing, shape));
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
    struct encode_options options = writing_options(&output->writing);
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

static bool run_to_stack(struct output *output, struct executor *executor, struct error *err)
{
    struct work *work = output->work;
    struct gpu_runner *runner = CONTAINER_OF(executor->runner, struct gpu_runner, runner);
    double start = clock_now();
    if (!stack_put(work->order.stack, work->order.input, &output->plan, runner, err))
        return false;
    work->result.seconds[STAGE_COMPUTE] += clock_now() - start;
    result_of(output)->is_in_stack = executor->has_stacked = true;
    return true;
}

static void describe_result(const struct output *output, struct rect rect)
{
    struct output_result *result = result_of(output);
    result->format = writing_format(&output->writing);
    result->shape = writing_shape(&output->writing, shape_of_part(plan_shape(&output->plan), rect));
    result->transform =
        transform_then(output->plan.current.transform, transform_window(rect.x, rect.y, 1, 1));
}

bool output_run(struct output *output, struct rect rect, struct executor *executor,
                struct error *err)
{
    struct output_result *result = result_of(output);
    struct run run = {&output->plan, output->plan.current.step, rect, .to_host = true};
    describe_result(output, rect);
    if (executor->lane && can_stack(output) &&
        stack_has_place(output->work->order.stack, executor->lane->device, result->shape))
        return run_to_stack(output, executor, err);
    const struct gpu_coder *encoder =
        rect_is_empty(rect)
            ? NULL
            : writing_find_encoder(&output->writing, result->shape, executor->coders);
    if (encoder && !run_to_file(output, run, encoder, executor, err))
        return false;
    return result->file.buffer || work_run(output->work, run, &output->ran, err);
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

/* The plan knows only the picture. */
static void describe_file(const struct output *output, struct image_info *info)
{
    const struct file_source *file = file_source_of(output->work->input);
    if (!file)
        return;
    info->frames = file->header.frames;
    info->orientation = file->header.orientation;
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
                                output->writing.animation ? &later : &result->findings, err);
    buffer_release(later.storage);
    if (!finished || !writing_add(&output->writing, &ran->image, threads, err))
        return false;
    if (result->findings.kind == FINDINGS_INFO)
        describe_file(output, &result->findings.info);
    output->work->result.seconds[STAGE_ENCODE] += clock_now() - start;
    run_result_release(ran);
    output->is_done = !output->writing.animation || result->file.buffer;
    if (!output->is_done)
        return true;
    if (result->findings.kind != FINDINGS_INFO &&
        writing_frames(&output->writing) < file_source_frames(file_source_of(output->work->input)))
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
    writing_free(&output->writing);
    run_result_release(&output->ran);
    plan_free(&output->plan);
}
