#include "compute/engine/placement.h"

#include <math.h>

#include "compute/engine/availability.h"

#define LAUNCH_SECONDS 5e-6

struct survey {
    struct load load;
    struct device_snapshot devices[MAX_DEVICES];
    uint32_t candidates;
    uint32_t may_decode; /* A bit for each device that has room for another decoded image. */
};

/* 0 for the CPU, and for a device that does not serve. */
static size_t memory_budget(const struct device *device)
{
    return device->gpu && device->status.state == DEVICE_READY ? gpu_memory_budget(device->gpu) : 0;
}

static void take_survey(const struct job_task *task, uint32_t excluded, struct survey *survey)
{
    const struct engine *engine = engine_of(task);
    bool urgent = task->job->urgent;
    survey->load = (struct load){survey->devices, engine->device_count, engine->cores.limit,
                                 .tasks = urgent ? 1 : engine->live_tasks, .now = clock_now()};
    for (int i = 0; !urgent && i < CORE_CLASSES; i++)
        survey->load.core_waits[i] =
            queue_wait(&engine->cores.queues[i], engine->cores.limit) +
            engine->backlogs[i].queue.waiting_seconds / engine->cores.limit;
    survey->may_decode = 0;
    for (int i = 0; i < engine->device_count; i++) {
        const struct device *device = &engine->devices[i];
        bool ready = device->status.state == DEVICE_READY;
        survey->devices[i] = (struct device_snapshot){
            .info = &device->status.info,
            .ready = ready,
            .stalled = device->overdue_count > 0,
            .excluded = ((task->failed_devices | excluded) >> i & 1) ||
                        (task->uses_floats && device->status.info.integers_only),
            .speeds = device->speeds,
            .lane_wait = ready && device->gpu && !urgent
                             ? queue_wait(&device->lanes, device->pool.count - 1)
                             : 0,
        };
        memcpy(survey->devices[i].estimators, device->estimators, sizeof device->estimators);
        /* Decoded images that wait for a lane may fill a quarter of the device's pool. */
        if (device->decoded_bytes <= memory_budget(device) / 4)
            survey->may_decode |= 1U << i;
    }
    survey->candidates = scheduler_candidates(&survey->load, task->job->request.executor);
}

bool placement_has_other_device(const struct job_task *task, uint32_t excluded)
{
    struct survey survey;
    take_survey(task, excluded, &survey);
    return survey.candidates;
}

static void explain_no_candidate(const struct job_task *task, struct error *err)
{
    const struct engine *engine = engine_of(task);
    const char *name = task->job->request.executor;
    explain_unavailable(engine, name, err);
    for (int i = 0; task->uses_floats && i < engine->device_count; i++) {
        const struct device_status *status = &engine->devices[i].status;
        if (status->state == DEVICE_READY && status->info.integers_only &&
            (!name || device_is_named(&status->info, name)))
            (void)fail_integers_only(&status->info, err);
    }
}

/* Devices with less memory than is needed are left out, unless no other may have the task. */
static bool find_candidates(struct job_task *task, const struct needs *needs, struct survey *survey,
                            struct error *err)
{
    struct engine *engine = engine_of(task);
    uint32_t too_small = 0;
    pthread_mutex_lock(&engine->lock);
    task->uses_floats = needs->uses_floats;
    for (int i = 1; i < engine->device_count; i++)
        too_small |= (uint32_t)(needs->device_bytes > memory_budget(&engine->devices[i])) << i;
    take_survey(task, too_small, survey);
    if (!survey->candidates)
        take_survey(task, 0, survey);
    if (!survey->candidates)
        explain_no_candidate(task, err);
    pthread_mutex_unlock(&engine->lock);
    task->placement = (struct placement){.cost = INFINITY, .least_seconds = INFINITY};
    task->decoder = NULL;
    return survey->candidates;
}

static const struct gpu_coder *find_decoder(const struct job_task *task,
                                            const struct survey *survey, int device)
{
    const struct file_source *file = work_pending_input(task->work);
    if (!file || task->decodes_on_host || task->job->request.exact ||
        !(survey->may_decode >> device & 1))
        return NULL;
    /* A device's decoder runs in the daemon, so of a sandboxed file it gets only checked tiles. */
    if (sandbox_reads(engine_of(task)->context.sandbox, file->header.codec) && !file->header.tiles)
        return NULL;
    return gpu_find_decoder(&engine_of(task)->devices[device].coders, file->file, &file->header);
}

/* The task takes the cheapest way so far, and the least time of any. */
static void consider(struct job_task *task, const struct survey *survey, struct workload workload,
                     const struct gpu_coder *decoder)
{
    struct placement placement = scheduler_price(&workload, &survey->load);
    double least_seconds = fmin(task->placement.least_seconds, placement.least_seconds);
    if (placement.cost < task->placement.cost) {
        task->workload = workload;
        task->placement = placement;
        task->decoder = decoder;
    }
    task->placement.least_seconds = least_seconds;
}

/* Adds decoding the input to a workload, on its device and on the host. */
static void consider_decoders(struct job_task *task, const struct survey *survey,
                              struct workload workload)
{
    const struct file_source *file = work_pending_input(task->work);
    const struct gpu_coder *decoder = find_decoder(task, survey, workload.device);
    if (decoder) {
        struct workload own = workload;
        own.seconds[COST_DEVICE_DECODE] = gpu_decode_seconds(decoder, file->file, &file->header);
        own.seconds[COST_DECODE] += decoder->codec->prepare_cost(file->file, &file->header).seconds;
        own.copied_bytes = fdim(own.copied_bytes, (double)shape_bytes(file->source.shape));
        consider(task, survey, own, decoder);
        /*
         * A named device decodes whatever it can. In a crowd any does: busy cores slow its feeding,
         * which cost a quarter of the rate of small jobs.
         */
        if (task->job->request.executor || survey->load.tasks > survey->load.cores)
            return;
    }
    workload.seconds[COST_DECODE] += file ? file_source_seconds(file) : 0;
    consider(task, survey, workload, NULL);
}

static struct workload workload_on(const struct job_task *task, int index,
                                   const struct needs *on_host)
{
    if (index == HOST_DEVICE)
        return (struct workload){
            index, {0, on_host->decode_seconds, on_host->cpu_seconds, on_host->encode_seconds}};
    const struct device *device = &engine_of(task)->devices[index];
    struct needs needs = work_needs(task->work, &device->coders);
    double uploaded =
        (double)needs.source_bytes * (1 - work_resident_share(task->work, device->gpu));
    double run = needs.gpu_seconds + needs.launches * LAUNCH_SECONDS;
    return (struct workload){index,
                             {0, needs.decode_seconds, run, needs.encode_seconds},
                             uploaded + (double)needs.result_bytes};
}

bool placement_choose(struct job_task *task, const struct needs *needs, struct error *err)
{
    struct survey survey;
    if (!find_candidates(task, needs, &survey, err))
        return false;
    if (task->work->is_trivial) {
        task->workload = (struct workload){__builtin_ctz(survey.candidates)};
        task->placement = (struct placement){0};
        return true;
    }
    for (int i = 0; i < survey.load.device_count; i++)
        if (survey.candidates >> i & 1)
            consider_decoders(task, &survey, workload_on(task, i, needs));
    return true;
}
