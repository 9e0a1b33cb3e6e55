#include "compute/engine/task.h"

#include <math.h>

#include "compute/engine/batch.h"
#include "compute/engine/faults.h"
#include "compute/engine/lane.h"
#include "compute/engine/memory.h"
#include "compute/engine/phases.h"
#include "compute/engine/queued_job.h"
#include "compute/engine/storing.h"
#include "compute/engine/thread_pool.h"
#include "compute/executors/gpu/source.h"

/* What planning is taken for once it has proved long. Hardly any takes longer. */
#define LONG_PLANNING_SECONDS 1.0

/* COST_STAGES for a phase that the scheduler does not price. */
static enum cost_stage stage_of(enum phase phase)
{
    switch (phase) {
    case PHASE_PREPARE_DECODE:
    case PHASE_DECODE:
        return COST_DECODE;
    case PHASE_RUN:
        return COST_RUN;
    case PHASE_ENCODE:
        return COST_ENCODE;
    default:
        return COST_STAGES;
    }
}

/* For how long the task needs a core, from its present phase on; 0 if that is a light one. */
static double core_seconds(const struct job_task *task)
{
    const double *seconds = task->workload.seconds;
    enum cost_stage stage = stage_of(task->phase);
    if (stage == COST_STAGES)
        return task->plans_on_core && task->phase <= PHASE_PLAN ? LONG_PLANNING_SECONDS : 0;
    if (task->workload.device == HOST_DEVICE)
        return fmax(seconds[COST_DECODE] + seconds[COST_RUN] + seconds[COST_ENCODE], 1e-9);
    bool is_done = stage == COST_ENCODE && task->device_encoded;
    return is_done || seconds[stage] < SLICE_SECONDS ? 0 : seconds[stage];
}

/* A lane's worker goes on only with what is quicker than handing it over. */
static bool does_light_phase(const struct worker *worker, const struct job_task *task)
{
    return worker && (!worker->lane || (task->device_encoded && !task->err.code));
}

/* Enters a phase. True if `worker`, which may be NULL, goes on with the task. */
static bool enter(struct worker *worker, struct job_task *task, enum phase phase)
{
    task->phase = task->job->answered ? PHASE_END : phase;
    if (task->phase == PHASE_LOAD && task_waits_for_store(task))
        return false;
    if (task->phase == PHASE_RUN && task->workload.device != HOST_DEVICE) {
        task_release_slot(task);
        int outputs = max_int(task->job->request.output_count, 1);
        send_to_lanes(task, task->placement.expected[COST_RUN] / outputs);
        return false;
    }
    double seconds = core_seconds(task);
    if (seconds > 0 && task_has_core(task) && task->phase >= PHASE_DECODE)
        return true;
    task_release_slot(task);
    if (seconds > 0)
        return send_to_cores(task, seconds, worker && !worker->lane);
    task->entry.seconds = 0;
    if (does_light_phase(worker, task))
        return true;
    send_to_any_worker(task);
    return false;
}

/* Without the lock: frees all that the task has made, so that it can be planned again. */
static void start_over(struct job_task *task)
{
    work_free(task->work);
    task->work = NULL;
    task->decoder = NULL;
    task->quota.used = 0;
    memset(task->measured, 0, sizeof task->measured);
}

static void leave_device(struct job_task *task)
{
    if (task->device)
        task->device->decoded_bytes -= task->decoded_bytes;
    task->decoded_bytes = 0;
    task->device = NULL;
}

/* Without the lock. A task that waits holds nothing but its body and, at most, a small plan. */
static void wait_for_memory(struct job_task *task)
{
    struct engine *engine = engine_of(task);
    pthread_mutex_lock(&engine->lock);
    task_release_slot(task);
    bool keeps_plan = task->phase == PHASE_PLACE && !task->work->is_trivial &&
                      !task->work->own_images.stored && memory_park_plan(task);
    if (!keeps_plan) {
        pthread_mutex_unlock(&engine->lock);
        start_over(task);
        pthread_mutex_lock(&engine->lock);
        task->phase = task->phase == PHASE_SHARE ? PHASE_SHARE : PHASE_PLAN;
    }
    leave_device(task);
    if (task->job->answered)
        enter(NULL, task, PHASE_END);
    else
        memory_wait(task);
    pthread_mutex_unlock(&engine->lock);
}

static struct job_task *task_of_decode(struct gpu_decode *decode)
{
    return CONTAINER_OF(decode, struct job_task, decode);
}

/* Without the lock. If the device gave no pixels, the task begins again, and the CPU decodes. */
static void take_decoded(struct job_task *task)
{
    struct gpu_decode *decode = &task->decode;
    struct source *pixels =
        decode->image.buffer ? source_of_gpu_image(&decode->image, &decode->err) : NULL;
    gpu_image_release(&decode->image);
    if (pixels) {
        task->work->input->pixels = pixels;
        task->work->result.seconds[STAGE_DECODE] += decode->seconds;
        task->measured[COST_DEVICE_DECODE] = clock_now() - task->since;
    } else {
        start_over(task);
        task->decodes_on_host = true;
    }
}

static void leave_decoder(struct job_task *task)
{
    const struct gpu_decode *decode = &task->decode;
    struct device *device = task->device;
    driver_call_end(device, &task->call);
    if (task->decoder) {
        task->waited_seconds += fdim(task->measured[COST_DEVICE_DECODE], decode->seconds);
        device->status.codecs[task->decoder - device->coders.items].decodes++;
        enter(NULL, task, phase_after(task));
    } else if (decode->err.code == ERR_DEVICE_LOST) {
        task->err = decode->err;
        device_retire(device, decode->err.detail);
        enter(NULL, task, PHASE_END);
    } else {
        leave_device(task);
        enter(NULL, task, PHASE_PLAN);
    }
}

/* On any thread. The tasks move on together, so that a lane finds a stack's as one group. */
static void device_has_decoded(struct gpu_decode *const *files, int count)
{
    struct engine *engine = engine_of(task_of_decode(files[0]));
    for (int i = 0; i < count; i++)
        take_decoded(task_of_decode(files[i]));
    pthread_mutex_lock(&engine->lock);
    for (int i = 0; i < count; i++)
        leave_decoder(task_of_decode(files[i]));
    pthread_mutex_unlock(&engine->lock);
}

static void decode_on_device(struct job_task *task)
{
    struct engine *engine = engine_of(task);
    pthread_mutex_lock(&engine->lock);
    task->since = clock_now();
    driver_call_begin(task->device, &task->call, task->placement.finish);
    pthread_mutex_unlock(&engine->lock);
    task->decode.done = device_has_decoded;
    if (task->decode.err.code)
        device_has_decoded((struct gpu_decode *[]){&task->decode}, 1);
    else
        gpu_decode_start(task->decoder, &task->decode);
}

/* Teaches the estimators, and counts the input on its device. */
static void record_success(const struct job_task *task)
{
    struct engine *engine = engine_of(task);
    struct device_status *status = &task->device->status;
    double now = clock_now();
    for (int stage = 0; stage < COST_STAGES; stage++) {
        struct device *owner = &engine->devices[device_of_stage(task->workload.device, stage)];
        double modelled = task->placement.modelled[stage];
        /* The little that a core does beside a device says nothing of the cores' own pace. */
        bool is_telling = owner == task->device || modelled >= SLICE_SECONDS;
        if (is_telling && modelled > 0 && task->measured[stage] > 0)
            estimator_add(&owner->estimators[stage], task->measured[stage] / modelled, now);
    }
    struct input_result *result = &task->work->result;
    result->executor = status->info.executor;
    result->device = status->info.id;
    result->seconds[STAGE_QUEUE] = task->waited_seconds;
    status->jobs++;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        histogram_add(&status->stages[stage], result->seconds[stage]);
}

/* Whether it falls to this task to answer. */
static bool settle(struct job_task *task)
{
    struct queued_job *job = task->job;
    if (is_device_error(task->err.code)) {
        job_retry(task);
        task->err.code = ERR_EXECUTOR_UNAVAILABLE;
    }
    if (job->answered || (task->superseded && task->err.code))
        return false;
    if (!task->err.code && task->work)
        record_success(task);
    return (!job->batch.results || batch_finish_input(task)) && job_claim(job);
}

/* Without the lock. False if the task has gone to wait until its change is durable. */
static bool commit(struct job_task *task)
{
    struct work *work = task->work;
    if (task->err.code || task->job->batch.results || work->result.skipped ||
        !work->class->commit || !work->class->commit(work, &task->err))
        return true;
    struct engine *engine = engine_of(task);
    pthread_mutex_lock(&engine->lock);
    task->has_committed = true;
    bool waits = task_waits_for_store(task);
    pthread_mutex_unlock(&engine->lock);
    return !waits;
}

/* Moves what a job's only input gave to `lone`. */
static struct job_result lone_result(struct job_task *task, struct input_result *lone)
{
    struct work *work = task->work;
    struct job_result result = {task->has_committed ? task->job->lease.err : task->err, lone, 1};
    if (work) {
        *lone = work->result;
        work->result.outputs = NULL;
        memcpy(result.seconds, lone->seconds, sizeof result.seconds);
    }
    if (task->device) {
        result.executor = task->device->status.info.executor;
        result.device = task->device->status.info.id;
    }
    return result;
}

/* The work's memory is free before the client has the answer, and so before its next request. */
static void answer(struct job_task *task)
{
    struct queued_job *job = task->job;
    struct input_result lone = {0};
    bool is_whole_batch = job->batch.results && !task->fails_job;
    struct job_result result = is_whole_batch ? batch_result(job) : lone_result(task, &lone);
    if (job->job->target.kind != JOB_LIST)
        job_end_lease(job);
    work_free(task->work);
    task->work = NULL;

    pthread_mutex_lock(&job->engine->lock);
    result.counted_bytes = input_result_bytes(&lone, job->request.output_count);
    if (is_whole_batch) {
        result.counted_bytes = job->batch.parked_bytes;
        job->engine->budget.parked -= job->batch.parked_bytes;
        job->batch.parked_bytes = 0;
    }
    job->engine->budget.answers += result.counted_bytes;
    memory_release(task);
    pthread_mutex_unlock(&job->engine->lock);
    job_answer(job, &result);
    input_result_release(&lone, job->request.output_count);
}

static void end(struct job_task *task)
{
    struct engine *engine = engine_of(task);
    bool answers = task->has_committed;
    if (!answers) {
        pthread_mutex_lock(&engine->lock);
        answers = settle(task);
        job_end_task(task);
        pthread_mutex_unlock(&engine->lock);
        if (answers && !commit(task))
            return;
    }
    if (answers)
        answer(task);
    job_free_task(task);
}

/* Enters the next phase, the same again, or the end. False if the task has gone elsewhere. */
static bool move_on(struct worker *worker, struct job_task *task, bool repeats)
{
    if (task->err.code && task->wanted_bytes) {
        task->err.code = ERR_NONE;
        wait_for_memory(task);
        return false;
    }
    pthread_mutex_lock(&worker->engine->lock);
    if (!task->err.code && task->phase == PHASE_PREPARE)
        job_set_urgency(task->job, task->job->job->high_priority);
    enum phase next = task->err.code ? PHASE_END : repeats ? task->phase : phase_after(task);
    bool goes_on = enter(worker, task, next);
    pthread_mutex_unlock(&worker->engine->lock);
    return goes_on;
}

/* Does one phase and enters the next. False if the task has gone to someone else. */
static bool step(struct worker *worker, struct job_task *task)
{
    struct error err;
    double start = clock_now(), waited = task->waited_seconds;
    if (!task->served_at)
        task->since = start;
    bool planned_on_core = task->plans_on_core, ok = phase_perform(worker, task, &err);
    bool repeats = !ok && task->plans_on_core != planned_on_core;
    if (repeats)
        start_over(task);
    else if (!ok)
        task->err = err;
    enum cost_stage stage = stage_of(task->phase);
    if (stage != COST_STAGES)
        task->measured[stage] += clock_now() - start - (task->waited_seconds - waited);
    return move_on(worker, task, repeats);
}

static void advance(struct worker *worker, struct job_task *task)
{
    while (task->phase != PHASE_END && task->phase != PHASE_DEVICE_DECODE)
        if (!step(worker, task))
            return;
    if (task->phase == PHASE_END)
        end(task);
    else
        decode_on_device(task);
}

static void serve_group(struct worker *worker, struct job_task *first)
{
    lane_run_group(worker, first);
    for (struct job_task *task = first, *next; task; task = next) {
        next = task->next_in_group;
        if (move_on(worker, task, false))
            advance(worker, task);
    }
    if (worker->fault.code)
        device_recover(worker);
}

void task_serve(struct worker *worker, struct job_task *task)
{
    if (worker->lane && task->phase != PHASE_END)
        serve_group(worker, task);
    else
        advance(worker, task);
}
