/* An attempt's way through its phases. */
#include "compute/engine/state.h"

#include <math.h>

/* Every job in the queue may hold a plan of this size outside the budget. */
#define SMALL_PLAN_BYTES (256 * KIB)
/* The rest of a launch leg is taken by the decoder's threads and the driver's. */
#define LANE_SHARE_OF_FEEDING 0.8

static struct engine *engine_of(const struct attempt *attempt)
{
    return attempt->queued->engine;
}

static int threads_for(const struct worker *worker, const struct attempt *attempt)
{
    struct engine *engine = worker->engine;
    return attempt->served_at == &engine->cores ? min_int(worker->team, atomic_load(&engine->share))
                                                : 1;
}

static bool has_pending_files(const struct work *work)
{
    for (int i = 0; i < work->inputs.count; i++)
        if (work_pending_file(work, i))
            return true;
    return false;
}

static enum phase phase_after(const struct attempt *attempt)
{
    if (attempt->phase == PHASE_PLAN && attempt->work.is_trivial)
        return PHASE_END;
    enum phase next = attempt->phase + 1;
    if (next == PHASE_DEVICE_DECODE && !attempt->placement.device_decodes)
        next++;
    if (next == PHASE_DECODE && !has_pending_files(&attempt->work))
        next++;
    return next;
}

/* The leg of the placement that the phase is; NULL for an light_task. */
static const struct stage_cost *leg_of(const struct attempt *attempt)
{
    const struct placement *placement = &attempt->placement;
    switch (attempt->phase) {
    case PHASE_DECODE:
        return &placement->decode;
    case PHASE_RUN:
        return &placement->run;
    case PHASE_ENCODE:
        return &placement->encode;
    default:
        return NULL;
    }
}

/* Where the phase is done, and for how long the attempt should stay there. */
static struct queue *queue_for(struct attempt *attempt, double *seconds)
{
    struct engine *engine = engine_of(attempt);
    const struct placement *placement = &attempt->placement;
    const struct stage_cost *leg = leg_of(attempt);
    *seconds = leg ? leg->seconds : 0;
    if (!leg)
        return &engine->light_tasks;
    if (!attempt->device->gpu) {
        *seconds = placement->decode.seconds + placement->run.seconds + placement->encode.seconds;
        return &engine->cores;
    }
    if (attempt->phase == PHASE_RUN)
        return &attempt->device->lanes;
    return leg->seconds < BRIEF_SECONDS ? &engine->light_tasks : &engine->cores;
}

/* A lane does an light_task that is quicker than handing it over. Findings take long to write out.
 */
static bool does_errand(const struct worker *worker, const struct attempt *attempt)
{
    return worker && (!worker->lane || (!attempt->err.code && !attempt->work.plan.finish));
}

/* Enters the next phase. True if `worker`, which may be NULL, goes on with the attempt. */
static bool enter(struct worker *worker, struct attempt *attempt, enum phase phase)
{
    struct engine *engine = engine_of(attempt);
    attempt->phase = attempt->queued->answered ? PHASE_END : phase;
    double seconds = 0;
    struct queue *queue = queue_for(attempt, &seconds);
    if (queue == attempt->served_at)
        return true;
    release_slot(attempt);
    if (attempt->phase == PHASE_PLACE && !reserve_memory(attempt))
        return false;
    if (queue == &engine->light_tasks && does_errand(worker, attempt))
        return true;
    if (queue == &engine->cores && worker && !worker->lane && take_free_core(attempt, seconds))
        return true;
    send_to(queue, attempt, seconds);
    return false;
}

void attempt_dismiss(struct attempt *attempt)
{
    if (attempt->waits_at)
        queue_remove(attempt);
    enter(NULL, attempt, PHASE_END);
}

/* On any thread. If the device gave no pixels, the CPU decodes the file in the next phase. */
static void device_has_decoded(struct gpu_decode *decode)
{
    struct attempt *attempt = CONTAINER_OF(decode, struct attempt, decode);
    struct engine *engine = engine_of(attempt);
    bool decoded = decode->image.buffer;
    if (decoded) {
        file_source_adopt(work_pending_file(&attempt->work, 0), decode->image);
        attempt->work.result.seconds[STAGE_DECODE] += decode->seconds;
    } else {
        attempt->placement.decode = (struct stage_cost){
            attempt->placement.decode.seconds + attempt->needs.workload.input_decode_seconds};
        attempt->placement.run.modelled = 0;
    }
    pthread_mutex_lock(&engine->lock);
    attempt->waited_seconds += fmax(0, clock_now() - attempt->waiting_since - decode->seconds);
    engine->gpu_decodes += decoded;
    attempt->device->coming_seconds -= attempt->placement.run.seconds;
    driver_call_end(attempt->device, &attempt->visit);
    if (!decoded && decode->err.code == ERR_DEVICE_LOST) {
        attempt->err = decode->err;
        device_retire(attempt->device, decode->err.detail);
    }
    enter(NULL, attempt, attempt->err.code ? PHASE_END : phase_after(attempt));
    pthread_mutex_unlock(&engine->lock);
}

static void decode_on_device(struct attempt *attempt)
{
    struct engine *engine = engine_of(attempt);
    const struct file_source *file = work_pending_file(&attempt->work, 0);
    pthread_mutex_lock(&engine->lock);
    attempt->decode = (struct gpu_decode){
        .file = file->file,
        .header = &file->header,
        .high_priority = attempt->queued->urgent,
        .done = device_has_decoded,
    };
    attempt->waiting_since = clock_now();
    attempt->device->coming_seconds += attempt->placement.run.seconds;
    driver_call_begin(attempt->device, &attempt->visit, attempt->placement.finish);
    pthread_mutex_unlock(&engine->lock);
    gpu_decode_start(gpu_find_decoder(&attempt->device->coders, file->file, &file->header),
                     &attempt->decode);
}

static bool run_on_lane(struct worker *worker, struct attempt *attempt, struct error *err)
{
    struct engine *engine = worker->engine;
    struct device *device = worker->device;
    pthread_mutex_lock(&engine->lock);
    driver_call_begin(device, &attempt->visit, attempt->placement.run.seconds);
    pthread_mutex_unlock(&engine->lock);

    struct gpu_runner runner = gpu_runner(engine->shop.pool, worker->lane);
    bool encodes = attempt->placement.device_encodes;
    double cpu_before = clock_thread_seconds();
    bool ok = work_run(&attempt->work, &runner.runner, worker->lane, encodes, err);
    double cpu_seconds = clock_thread_seconds() - cpu_before;
    bool encoded = attempt->work.result.file.buffer;
    if (encodes && !encoded)
        attempt->placement.encode = (struct stage_cost){attempt->needs.workload.encode_seconds};

    pthread_mutex_lock(&engine->lock);
    driver_call_end(device, &attempt->visit);
    engine->gpu_encodes += encoded;
    if (ok) {
        const struct stage_cost *launch = &attempt->placement.launch;
        calibration_record(&engine->calibration, launch->key, launch->modelled,
                           cpu_seconds / LANE_SHARE_OF_FEEDING, clock_now());
        device->failures_in_a_row = 0;
    } else if (is_device_error(err->code)) {
        worker->fault = *err;
        device->status.failures++;
        if (err->code == ERR_DEVICE_LOST)
            device_retire(device, err->detail);
    }
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

static bool run_on_cores(const struct worker *worker, struct attempt *attempt, struct error *err)
{
    const struct context *shop = &worker->engine->shop;
    struct cpu_runner runner =
        cpu_runner(shop->pool, shop->settings.isa, threads_for(worker, attempt));
    return work_run(&attempt->work, &runner.runner, NULL, false, err);
}

/* A larger plan is counted at once, or else does not stay while the job waits for memory. */
static void count_or_shelve(struct attempt *attempt)
{
    struct engine *engine = engine_of(attempt);
    if (work_plan_bytes(&attempt->work) <= SMALL_PLAN_BYTES)
        return;
    pthread_mutex_lock(&engine->lock);
    bool counted = take_free_memory(attempt);
    pthread_mutex_unlock(&engine->lock);
    if (!counted)
        work_shelve(&attempt->work);
}

static bool plan_and_admit(struct attempt *attempt, struct error *err)
{
    if (!work_plan(&attempt->work, err) || !attempt_admit(attempt, err))
        return false;
    if (attempt->work.is_trivial)
        return work_finish(&attempt->work, err);
    count_or_shelve(attempt);
    return true;
}

static bool perform(struct worker *worker, struct attempt *attempt, struct error *err)
{
    struct queued_job *queued = attempt->queued;
    struct work *work = &attempt->work;
    if (!deadline_check(&queued->job->deadline, err))
        return false;
    switch (attempt->phase) {
    case PHASE_PREPARE:
        return queued->job->prepare(queued->job, &queued->request, err);
    case PHASE_PLAN:
        return plan_and_admit(attempt, err);
    case PHASE_PLACE:
        return work_resume(work, err) && attempt_place(attempt, err);
    case PHASE_DECODE:
        return work_decode(work, threads_for(worker, attempt), err);
    case PHASE_RUN:
        return worker->lane ? run_on_lane(worker, attempt, err)
                            : run_on_cores(worker, attempt, err);
    default:
        return work_encode(work, threads_for(worker, attempt), err);
    }
}

/* Whether it falls to this attempt to answer. */
static bool settle(struct attempt *attempt)
{
    if (is_device_error(attempt->err.code))
        queued_job_retry(attempt);
    if ((attempt->superseded && attempt->err.code) || !queued_job_claim(attempt->queued))
        return false;
    struct job_result *result = &attempt->work.result;
    result->seconds[STAGE_QUEUE] = attempt->waited_seconds;
    if (attempt->device) {
        struct device_status *status = &attempt->device->status;
        result->executor = status->info.executor;
        result->device = status->info.id;
        status->jobs += !attempt->err.code;
        for (int stage = 0; !attempt->err.code && stage < STAGE_COUNT; stage++)
            histogram_add(&status->stages[stage], result->seconds[stage]);
    }
    return true;
}

static void end(struct attempt *attempt)
{
    struct engine *engine = engine_of(attempt);
    pthread_mutex_lock(&engine->lock);
    bool answers = settle(attempt);
    pthread_mutex_unlock(&engine->lock);
    if (answers) {
        struct job_result *result = &attempt->work.result;
        if (attempt->err.code || !work_commit(&attempt->work, &attempt->err)) {
            result->err = attempt->err;
            if (is_device_error(result->err.code))
                result->err.code = ERR_EXECUTOR_UNAVAILABLE;
        }
        queued_job_answer(attempt->queued, result);
    }
    attempt_free(attempt);
}

/* Does one phase and enters the next. False if the attempt has gone to someone else. */
static bool step(struct worker *worker, struct attempt *attempt)
{
    struct engine *engine = worker->engine;
    struct error err;
    double start = clock_now();
    bool ok = perform(worker, attempt, &err);
    double now = clock_now();
    const struct stage_cost *leg = leg_of(attempt);
    enum phase next = ok ? phase_after(attempt) : PHASE_END;

    pthread_mutex_lock(&engine->lock);
    if (!ok)
        attempt->err = err;
    else if (leg)
        calibration_record(&engine->calibration, leg->key, leg->modelled, now - start, now);
    else if (attempt->phase == PHASE_PREPARE)
        queued_job_set_urgency(attempt->queued, attempt->queued->job->high_priority);
    bool goes_on = enter(worker, attempt, next);
    pthread_mutex_unlock(&engine->lock);
    return goes_on;
}

void attempt_serve(struct worker *worker, struct attempt *attempt)
{
    while (attempt->phase != PHASE_END && attempt->phase != PHASE_DEVICE_DECODE)
        if (!step(worker, attempt))
            return;
    if (attempt->phase == PHASE_END)
        end(attempt);
    else
        decode_on_device(attempt);
}
