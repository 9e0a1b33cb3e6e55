/* Decoding, running, encoding and committing a planned job. */
#include "compute/job/work.h"

#include <stdio.h>

#include "compute/executors/gpu/codec.h"

bool work_decode(struct work *work, int threads, struct error *err)
{
    struct file_source *first = work_pending_file(work, 0);
    if (first && work->eighths < 8) {
        file_source_shrink(first, work->eighths);
        if (!work_replan(work, NULL, err))
            return false;
    }
    double start = clock_now();
    struct codec_env env = context_codec_env(work->shop, work->job, threads);
    for (int i = 0; i < work->inputs.count; i++) {
        struct file_source *file = work_pending_file(work, i);
        if (file && !file_source_decode(file, &env, err)) {
            if (i)
                error_add_context(err, work->inputs.items[i].name);
            return false;
        }
    }
    work->result.seconds[STAGE_DECODE] += clock_now() - start;
    return true;
}

/* Leaves the result in work->ran. */
static bool run_plan(struct work *work, struct runner *runner, struct run run, struct error *err)
{
    run.step = run.plan->current.step;
    run.deadline = &work->job->deadline;
    run_result_release(&work->ran);
    work->ran = (struct run_result){0};
    if (rect_is_empty(run.rect) && !run.plan->tally_step)
        return true;
    if (!runner->run(runner, &run, &work->ran, err))
        return false;
    work->result.seconds[STAGE_UPLOAD] += work->ran.upload_seconds;
    work->result.seconds[STAGE_COMPUTE] += work->ran.compute_seconds;
    work->result.seconds[STAGE_DOWNLOAD] += work->ran.download_seconds;
    work->result.shape = shape_of_part(run.step->shape, run.rect);
    return true;
}

static struct encode_options encode_options_of(const struct work *work)
{
    const struct plan *plan = work_has_view(work) ? &work->view : &work->plan;
    struct encode_options options = {work->request->quality, work->request->lossless};
    if (work->result.format->holds_profile)
        options.profile = buffer_bytes(plan->current.profile);
    return options;
}

/* Leaves the file empty if the device would not write it, but is sound. */
static bool run_to_jpeg(struct work *work, struct runner *runner, struct gpu_lane *lane,
                        struct error *err)
{
    struct run run = {.plan = &work->plan, .rect = work->rect, .to_device = true};
    if (!run_plan(work, runner, run, err))
        return false;
    struct encode_options options = encode_options_of(work);
    struct file file;
    double start = clock_now();
    if (!gpu_codecs[0]->encode(lane, work->shop->pool, &work->ran.device_image, &options, &file,
                               err))
        return err->code != ERR_DEVICE_LOST;
    work->result.file = file;
    work->result.seconds[STAGE_ENCODE] += clock_now() - start;
    return true;
}

/* Turns work->ran into work->canvas. */
static bool make_canvas(struct work *work, struct error *err)
{
    const struct canvas *old = canvas_of_source(work->inputs.items[0].source);
    struct buffer *profile = work->plan.current.profile;
    if (!plan_finish(&work->plan, &work->ran.image, work->ran.tally, &work->result.findings, err))
        return false;
    work->canvas = work->patches ? canvas_patched(old, work->rect, &work->ran.image, err)
                                 : canvas_of_image(&work->shop->home, &work->ran.image, err);
    if (!work->canvas || !canvas_finish(work->canvas, profile, work->inputs.target.canvas, err))
        return false;
    if (!work->patches || !canvas_shares_all(work->canvas, old) || profile != old->source.profile)
        work->result.changed = work->rect;
    return true;
}

static bool run_view(struct work *work, struct runner *runner, struct error *err)
{
    if (!work_plan_view(work, runner, err))
        return false;
    struct rect *changed = &work->result.changed;
    *changed = rect_intersect(*changed, shape_rect(work->view.current.step->shape));
    return run_plan(work, runner,
                    (struct run){.plan = &work->view, .rect = *changed, .to_host = true}, err);
}

static bool run_to_store(struct work *work, struct runner *runner, struct gpu_lane *lane,
                         struct error *err)
{
    struct run run = {
        .plan = &work->plan,
        .rect = work->rect,
        .to_host = true,
        .to_device = lane && lane->device->info.is_gpu && !work->plan.finish_draws,
    };
    if (!run_plan(work, runner, run, err) || !make_canvas(work, err))
        return false;
    if (lane && !mirror_absorb(work->canvas, canvas_of_source(work->inputs.items[0].source), lane,
                               &work->ran.device_image, err))
        return false;
    return !work_has_view(work) || run_view(work, runner, err);
}

static void count_reads(const struct work *work)
{
    for (int i = 0; i < work->inputs.count; i++) {
        struct source *source = work->inputs.items[i].source;
        struct canvas *canvas = source ? canvas_of_source(source) : NULL;
        if (canvas)
            atomic_fetch_add_explicit(&canvas->reads, 1, memory_order_relaxed);
    }
}

bool work_run(struct work *work, struct runner *runner, struct gpu_lane *lane, bool encodes,
              struct error *err)
{
    count_reads(work);
    if (work->plan.needs_runner) {
        double start = clock_now();
        if (!work_replan(work, runner, err))
            return false;
        work->result.seconds[STAGE_COMPUTE] += clock_now() - start;
    }
    if (work_stores(work))
        return run_to_store(work, runner, lane, err);
    if (encodes && !run_to_jpeg(work, runner, lane, err))
        return false;
    return work->result.file.buffer ||
           run_plan(work, runner,
                    (struct run){.plan = &work->plan, .rect = work->rect, .to_host = true}, err);
}

bool work_encode(struct work *work, int threads, struct error *err)
{
    struct job_result *result = &work->result;
    double start = clock_now();
    if (!work_stores(work) &&
        !plan_finish(&work->plan, &work->ran.image, work->ran.tally, &result->findings, err))
        return false;
    if (result->format && work->ran.image.buffer) {
        struct codec_env env = context_codec_env(work->shop, work->job, threads);
        struct encode_options options = encode_options_of(work);
        struct file file;
        if (!result->format->encode(&env, &work->ran.image, &options, &file, err))
            return false;
        result->file = file;
    }
    result->seconds[STAGE_ENCODE] += clock_now() - start;
    return true;
}

bool work_finish(struct work *work, struct error *err)
{
    if (work->job->kind == JOB_DELETE || work->result.not_modified)
        return true;
    return work_stores(work) ? make_canvas(work, err) : work_encode(work, 1, err);
}

bool work_commit(struct work *work, struct error *err)
{
    const struct job *job = work->job;
    if (job->kind == JOB_DELETE)
        store_delete(work->shop->store, job->group, job->name);
    if (!work_stores(work))
        return true;
    struct stored_image image = {
        .canvas = work->canvas,
        .open_edit = job->kind == JOB_EDIT ? work->plan.open_edit : NULL,
    };
    snprintf(image.info.name, sizeof image.info.name, "%s", job->name);
    if (!store_commit(work->shop->store, job->group, &image, job->kind == JOB_PUT,
                      &work->result.created, err))
        return false;
    work->result.stored = image.info;
    return true;
}

void work_free(struct work *work)
{
    buffer_release(work->result.file.buffer);
    buffer_release(work->result.findings.storage);
    run_result_release(&work->ran);
    plan_free(&work->view);
    plan_free(&work->plan);
    canvas_release(work->canvas);
    inputs_free(&work->inputs);
}
