#include "compute/engine/admission.h"

#include <math.h>

#include "compute/engine/memory.h"
#include "compute/job/process.h"

/* Work is refused when the model, which is rough, has it take this many times the timeout. */
#define TIMEOUT_FACTOR 4
/* A batch's time is judged once this many of its inputs are known. */
#define SAMPLED_INPUTS 8

static bool check_time(const struct engine *engine, const char *what, double seconds,
                       struct error *err)
{
    return seconds <= TIMEOUT_FACTOR * engine->settings.timeout ||
           fail(err, ERR_TOO_LARGE,
                "the %s would take about %.3g s; the limit is %g s (setting: timeout)", what,
                seconds, engine->settings.timeout);
}

static bool check_stack_fits(const struct job_task *task, struct error *err)
{
    const struct queued_job *job = task->job;
    size_t bytes = shape_bytes(process_output_shape(task->work)) * (size_t)job->request.input_count;
    if (job->request.batch != BATCH_STACKED ||
        budget_could_fit(&job->engine->budget, job->body_bytes + bytes, err))
        return true;
    error_add_context(err, "a stack of this shape");
    return false;
}

/* Judges the whole batch by the inputs that have been placed so far, with this one. */
static bool check_batch(struct job_task *task, struct error *err)
{
    const struct queued_job *job = task->job;
    struct batch *batch = &task->job->batch;
    batch->placed++;
    batch->placed_seconds += task->placement.least_seconds;
    batch->placed_bytes += (double)job->request.inputs[task->input].file.bytes.size;
    /* The rest may be like these by their number or by their size, and the kinder guess holds. */
    double times = fmin((double)job->request.input_count / batch->placed,
                        (double)job->body_bytes / batch->placed_bytes);
    double seconds = batch->placed_seconds * times / job->engine->settings.threads;
    task->fails_job =
        !check_stack_fits(task, err) ||
        (batch->placed >= SAMPLED_INPUTS && !check_time(job->engine, "batch", seconds, err));
    return !task->fails_job;
}

/* A device's decoder takes about this much meanwhile, even for a picture that it shrinks. */
static size_t decoder_bytes(const struct job_task *task)
{
    return shape_bytes(work_pending_input(task->work)->header.shape);
}

static size_t host_bytes(const struct job_task *task, const struct device *device,
                         struct needs needs)
{
    const struct file_source *file = work_pending_input(task->work);
    size_t decoding = 0;
    if (task->decoder) {
        decoding = task->decoder->codec->prepare_cost(file->file, &file->header).bytes;
        if (device->status.info.shares_memory)
            decoding += decoder_bytes(task) - shape_bytes(file->source.shape);
    } else if (file) {
        decoding = file->header.working_bytes;
        needs.kept_bytes += shape_bytes(file->source.shape);
    }
    if (device->status.info.shares_memory)
        needs.kept_bytes += needs.device_bytes;
    return task->quota.used + needs.kept_bytes + max_size(decoding, needs.working_bytes);
}

bool admit_task(struct job_task *task, const struct needs *needs, struct error *err)
{
    struct engine *engine = engine_of(task);
    struct device *device = &engine->devices[task->workload.device];
    size_t least = task->work->is_trivial ? 0 : host_bytes(task, device, *needs);
    /* A guess never makes a task so large that it could be refused for it. */
    size_t likely = min_size(least + needs->likely_bytes, engine->settings.memory / 2);
    if (!memory_could_fit(task, least, err) ||
        (!task->failed_devices && !check_time(engine, "job", task->placement.least_seconds, err)) ||
        (least && !memory_admit(task, max_size(least, likely), err)) ||
        (task->job->request.batch && !check_batch(task, err)))
        return false;
    task->device = device;
    if (task->decoder) {
        task->decoded_bytes = decoder_bytes(task);
        device->decoded_bytes += task->decoded_bytes;
    }
    return true;
}
