#include "compute/engine/batch.h"

#include <stdlib.h>

#include "compute/engine/memory.h"
#include "compute/engine/queued_job.h"
#include "compute/engine/thread_pool.h"
#include "compute/executors/gpu/decode_queue.h"

/* Enough to keep every core busy, and to fill a decoder's batch meanwhile. */
static int window_size(const struct engine *engine)
{
    int size = 2 * engine->settings.threads;
    for (int i = 1; i < engine->device_count; i++)
        if (engine->devices[i].status.state == DEVICE_READY && engine->devices[i].coders.count)
            size += DECODE_BATCH_PLACES;
    return size;
}

static bool issue_tasks(struct queued_job *job, struct error *err)
{
    struct batch *batch = &job->batch;
    int end = min_int(batch->finished + window_size(job->engine), job->request.input_count);
    while (!job->answered && batch->issued < end) {
        struct job_task *task = job_add_task(job, batch->issued++, PHASE_PLAN);
        if (!task)
            return fail_no_memory(err);
        send_to_any_worker(task);
    }
    return true;
}

static void park(struct queued_job *job, size_t bytes)
{
    job->batch.parked_bytes += bytes;
    job->engine->budget.parked += bytes;
}

static bool make_results(struct queued_job *job, struct error *err)
{
    const struct job_request *request = &job->request;
    struct batch *batch = &job->batch;
    if (request->batch == BATCH_STACKED &&
        !(batch->stack = stack_new(request->input_count, request->outputs->options.layout)))
        return fail_no_memory(err);
    batch->results = calloc((size_t)request->input_count, sizeof *batch->results);
    return batch->results || fail_no_memory(err);
}

bool batch_open(struct job_task *first, struct error *err)
{
    struct queued_job *job = first->job;
    struct engine *engine = job->engine;
    struct batch *batch = &job->batch;
    size_t result_bytes = (size_t)job->request.input_count * sizeof *batch->results;
    bool ok = images_load_shared(&batch->shared, &engine->context, &job->job->target, &job->request,
                                 &job->job->deadline, &first->quota, err) &&
              make_results(job, err);
    if (!ok) {
        images_free(&batch->shared);
        return false;
    }
    pthread_mutex_lock(&engine->lock);
    park(job, first->quota.used + result_bytes);
    memory_release(first);
    memory_init_quota(first);
    batch->issued = 1;
    ok = issue_tasks(job, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool batch_begin_again(struct job_task *first, struct error *err)
{
    struct queued_job *job = first->job;
    struct batch *batch = &job->batch;
    pthread_mutex_lock(&job->engine->lock);
    /* An answer may be reading the results. */
    for (int i = 0; !job->answered && i < job->request.input_count; i++) {
        size_t bytes = input_result_bytes(&batch->results[i], job->request.output_count);
        batch->parked_bytes -= bytes;
        job->engine->budget.parked -= bytes;
        input_result_release(&batch->results[i], job->request.output_count);
    }
    stack_close(batch->stack);
    batch->stack_device = NULL;
    batch->finished = 0;
    batch->issued = 1;
    bool ok = issue_tasks(job, err);
    pthread_mutex_unlock(&job->engine->lock);
    return ok;
}

/* Whether the fault lies with the server or the request, and not with one input. */
static bool concerns_all(enum error_code code)
{
    return code == ERR_OVERLOADED || code == ERR_TIMEOUT || code == ERR_CANCELLED ||
           code == ERR_EXECUTOR_UNAVAILABLE;
}

static bool is_finished(const struct input_result *result)
{
    return result->outputs || result->err.code;
}

/* Each input is compared with the first, once both are there. */
static bool check_stacked(const struct queued_job *job, int input, struct error *err)
{
    const struct input_result *results = job->batch.results;
    const struct output_result *output = results[input].outputs;
    if (!(output->file.buffer || output->is_in_stack) || output->findings.kind)
        return fail(err, ERR_BAD_PARAMETER, "stack needs a chain that answers an image alone");
    int end = input ? input + 1 : job->request.input_count;
    for (int i = input; results->outputs && i < end; i++) {
        struct shape first = results->outputs->shape;
        struct shape own = results[i].outputs ? results[i].outputs->shape : first;
        if (!shape_equal(own, first))
            return fail(err, ERR_BAD_PARAMETER,
                        "%s: its result is %dx%dx%d %s, but the first input's is %dx%dx%d %s, and "
                        "stack needs them equal",
                        job->request.inputs[i].name, own.width, own.height, own.channels,
                        sample_type_name(own.type), first.width, first.height, first.channels,
                        sample_type_name(first.type));
    }
    return true;
}

static bool keep_result(struct job_task *task, struct error *err)
{
    struct queued_job *job = task->job;
    job->batch.results[task->input] = task->work->result;
    if (task->work->result.outputs->is_in_stack)
        job->batch.stack_device = task->device;
    park(job, input_result_bytes(&task->work->result, job->request.output_count));
    task->work->result.outputs = NULL;
    if (!budget_could_fit(&job->engine->budget, job->body_bytes + job->batch.parked_bytes, err)) {
        error_add_context(err, "the batch's answers");
        return false;
    }
    return job->request.batch != BATCH_STACKED || check_stacked(job, task->input, err);
}

static bool issue_download(struct queued_job *job, struct error *err)
{
    struct file *files = calloc((size_t)job->request.input_count, sizeof *files);
    struct job_task *task = files ? job_add_task(job, 0, PHASE_DOWNLOAD) : NULL;
    if (!task) {
        free(files);
        return fail_no_memory(err);
    }
    task->downloaded = files;
    task->device = job->batch.stack_device;
    /* It has the job's place in line, not a newcomer's. */
    task->entry.order = job_first_task(job)->entry.order;
    task->placement.expected[COST_RUN] = (double)job->batch.parked_bytes / task->device->speeds.bus;
    send_to_lanes(task, task->placement.expected[COST_RUN]);
    return true;
}

/* Once the batch has begun again, the download of the old one comes too late. */
static bool finish_download(struct job_task *task)
{
    struct queued_job *job = task->job;
    if (task->superseded)
        return false;
    task->fails_job = task->err.code;
    for (int i = 0; !task->fails_job && i < job->request.input_count; i++) {
        struct output_result *output = job->batch.results[i].outputs;
        if (output->is_in_stack)
            output->file =
                (struct file){task->downloaded[i].bytes, buffer_retain(task->downloaded[i].buffer)};
        output->is_in_stack = false;
    }
    job->batch.results->seconds[STAGE_DOWNLOAD] += task->measured[COST_RUN];
    return true;
}

bool batch_finish_input(struct job_task *task)
{
    struct queued_job *job = task->job;
    struct batch *batch = &job->batch;
    struct error *err = &task->err;
    if (task->fails_job)
        return true;
    if (task->downloaded)
        return finish_download(task);
    /* A stalled task and the one that replaced it may both get here. */
    if (is_finished(&batch->results[task->input]))
        return false;
    if (concerns_all(err->code))
        return task->fails_job = true;
    if (err->code && job->request.batch == BATCH_STACKED) {
        error_add_context(err, job->request.inputs[task->input].name);
        return task->fails_job = true;
    }
    batch->results[task->input].err = *err;
    batch->finished++;
    task->fails_job = (!err->code && !keep_result(task, err)) || !issue_tasks(job, err);
    if (task->fails_job || batch->finished < job->request.input_count)
        return task->fails_job;
    if (!batch->stack_device)
        return true;
    return task->fails_job = !issue_download(job, err);
}

struct job_result batch_result(const struct queued_job *job)
{
    struct job_result result = {.inputs = job->batch.results,
                                .input_count = job->request.input_count};
    for (const struct input_result *input = result.inputs;
         input < result.inputs + result.input_count; input++) {
        if (input->executor) {
            result.executor = input->executor;
            result.device = input->device;
        }
        for (int stage = 0; stage < STAGE_COUNT; stage++)
            result.seconds[stage] += input->seconds[stage];
    }
    return result;
}
