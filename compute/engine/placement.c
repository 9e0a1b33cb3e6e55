#include "compute/engine/placement.h"

#include <math.h>

#include "compute/engine/device_names.h"

/* Work is refused when the model, which is rough, has it take this many times the timeout. */
#define HOPELESS_FACTOR 4
#define LAUNCH_SECONDS 5e-6

struct survey {
    struct load load;
    struct device_snapshot devices[MAX_DEVICES];
    uint32_t candidates;
    uint32_t may_decode; /* A bit for each device that has room for another decoded image. */
};

struct option {
    struct workload workload;
    struct placement placement;
    const struct gpu_coder *decoder;
};

static void take_survey(const struct job_task *task, uint32_t excluded, struct survey *survey)
{
    const struct engine *engine = engine_of(task);
    bool urgent = task->job->urgent;
    survey->load = (struct load){survey->devices, engine->device_count, engine->cores.limit,
                                 .tasks = urgent ? 1 : engine->live_tasks, .now = clock_now()};
    for (int i = 0; !urgent && i < CORE_CLASSES; i++)
        survey->load.core_waits[i] = queue_wait(&engine->cores.queues[i], engine->cores.limit);
    survey->may_decode = 0;
    for (int i = 0; i < engine->device_count; i++) {
        const struct device *device = &engine->devices[i];
        bool ready = device->status.state == DEVICE_READY;
        survey->devices[i] = (struct device_snapshot){
            .info = &device->status.info,
            .ready = ready,
            .stalled = device->overdue_count > 0,
            .excluded = (task->failed_devices | excluded) >> i & 1,
            .speeds = device->speeds,
            .lane_wait = ready && device->gpu && !urgent
                             ? queue_wait(&device->lanes, device->pool.count - 1)
                             : 0,
        };
        memcpy(survey->devices[i].estimators, device->estimators, sizeof device->estimators);
        /* Decoded images that wait for a lane may fill a quarter of the device. */
        if (device->decoded_bytes <= device->status.info.memory_bytes / 4)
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

static const char *why_missing(const struct engine *engine, const char *name)
{
    for (int i = 0; i < engine->device_count; i++) {
        const struct device_status *status = &engine->devices[i].status;
        if (device_is_named(&status->info, name) && status->state != DEVICE_READY)
            return status->why;
    }
    for (int i = 0; i < COUNT_OF(engine->discoveries); i++) {
        const struct discovery *discovery = &engine->discoveries[i];
        if (name_is_of_executor(name, discovery->backend->executor))
            return discovery->pending         ? "it is still starting"
                   : discovery->why_none.code ? discovery->why_none.detail
                                              : "there is no such device";
    }
    return name_is_of_executor(name, "openmp") ? "there is no such device" : NULL;
}

void placement_explain_unavailable(const struct engine *engine, const char *name, struct error *err)
{
    const char *why = name ? why_missing(engine, name) : NULL;
    if (why)
        set_error(err, ERR_EXECUTOR_UNAVAILABLE, "%s is not available: %s", name, why);
    else if (name)
        set_error(err, ERR_BAD_PARAMETER,
                  "executor must be auto, cuda, opencl, openmp or a device id such as cuda:0, "
                  "not '%s'",
                  name);
    else
        set_error(err, ERR_EXECUTOR_UNAVAILABLE, "no executor is ready; see /v1/devices");
}

/* Devices with less memory than `device_bytes` are left out, unless no other may have the task. */
static bool find_candidates(const struct job_task *task, size_t device_bytes, struct survey *survey,
                            struct error *err)
{
    struct engine *engine = engine_of(task);
    uint32_t too_small = 0;
    pthread_mutex_lock(&engine->lock);
    for (int i = 1; i < engine->device_count; i++)
        too_small |= (uint32_t)(device_bytes > engine->devices[i].status.info.memory_bytes) << i;
    take_survey(task, too_small, survey);
    if (!survey->candidates)
        take_survey(task, 0, survey);
    if (!survey->candidates)
        placement_explain_unavailable(engine, task->job->request.executor, err);
    pthread_mutex_unlock(&engine->lock);
    return survey->candidates;
}

static const struct gpu_coder *find_decoder(const struct job_task *task,
                                            const struct survey *survey, int device)
{
    const struct file_source *file = work_pending_input(task->work);
    if (!file || file->source.eighths || task->decodes_on_host || task->job->request.exact ||
        !(survey->may_decode >> device & 1))
        return NULL;
    return gpu_find_decoder(&engine_of(task)->devices[device].coders, file->file, &file->header);
}

static void consider(struct option option, const struct survey *survey, struct option *best,
                     double *least_seconds)
{
    option.placement = scheduler_price(&option.workload, &survey->load);
    *least_seconds = fmin(*least_seconds, scheduler_least_seconds(&option.workload, &survey->load));
    if (option.placement.cost < best->placement.cost)
        *best = option;
}

/* Adds decoding the input to a workload, on its device and on the host at `eighths`. */
static void consider_decoders(const struct job_task *task, struct workload workload, int eighths,
                              const struct survey *survey, struct option *best,
                              double *least_seconds)
{
    const struct file_source *file = work_pending_input(task->work);
    const struct gpu_coder *decoder = find_decoder(task, survey, workload.device);
    if (decoder) {
        struct option option = {workload, .decoder = decoder};
        double *seconds = option.workload.seconds;
        seconds[COST_DEVICE_DECODE] = gpu_decode_seconds(decoder, file->file, &file->header);
        seconds[COST_DECODE] += decoder->codec->prepare_cost(file->file, &file->header).seconds;
        option.workload.copied_bytes =
            fdim(workload.copied_bytes, (double)shape_bytes(file->source.shape));
        consider(option, survey, best, least_seconds);
        /*
         * A named device decodes whatever it can, so that shrink-on-load never varies. In a crowd
         * any does: busy cores slow its feeding, which cost a quarter of the rate of small jobs.
         */
        if (task->job->request.executor || survey->load.tasks > survey->load.cores)
            return;
    }
    workload.seconds[COST_DECODE] += file ? file_source_seconds(file, eighths) : 0;
    consider((struct option){workload}, survey, best, least_seconds);
}

/* A chain that allows shrinking begins with a steep reduction, so decoding is most of its work. */
void placement_choose_scale(struct job_task *task)
{
    struct work *work = task->work;
    struct file_source *file = work_pending_input(work);
    int eighths = file ? work->class->choose_scale(work) : 8;
    if (eighths == 8)
        return;
    struct survey survey;
    struct option best = {.placement.cost = INFINITY};
    struct error ignored;
    find_candidates(task, shape_bytes(file->source.shape), &survey, &ignored);
    for (int i = 0; i < survey.load.device_count; i++)
        if (survey.candidates >> i & 1)
            consider_decoders(task, (struct workload){i}, eighths, &survey, &best, &(double){0});
    if (!best.decoder)
        file_source_shrink(file, eighths);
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

static size_t host_bytes(const struct job_task *task, const struct device *device,
                         struct needs needs)
{
    const struct file_source *file = work_pending_input(task->work);
    size_t decoding = 0;
    if (task->decoder) {
        decoding = task->decoder->codec->prepare_cost(file->file, &file->header).bytes;
    } else if (file) {
        decoding = file->header.working_bytes;
        needs.kept_bytes += shape_bytes(file->source.shape);
    }
    /* Such a device's memory is the host's. */
    if (device->gpu && !device->status.info.is_gpu)
        needs.kept_bytes += needs.device_bytes;
    return task->quota.used + needs.kept_bytes + max_size(decoding, needs.working_bytes);
}

bool placement_choose(struct job_task *task, struct choice *choice, struct error *err)
{
    struct engine *engine = engine_of(task);
    const struct work *work = task->work;
    struct needs needs = work->is_trivial ? (struct needs){0} : work_needs(work, NULL);
    struct survey survey;
    if (!find_candidates(task, needs.device_bytes, &survey, err))
        return false;
    *choice = (struct choice){&engine->devices[__builtin_ctz(survey.candidates)]};
    if (work->is_trivial)
        return true;

    const struct file_source *file = work_pending_input(work);
    struct option best = {.placement.cost = INFINITY};
    double least_seconds = INFINITY;
    for (int i = 0; i < survey.load.device_count; i++)
        if (survey.candidates >> i & 1)
            consider_decoders(task, workload_on(task, i, &needs),
                              file ? file_source_eighths(file) : 8, &survey, &best, &least_seconds);
    task->workload = best.workload;
    task->placement = best.placement;
    task->decoder = best.decoder;
    struct device *device = &engine->devices[best.workload.device];
    *choice =
        (struct choice){device, host_bytes(task, device, needs), needs.likely_bytes, least_seconds};
    return true;
}

bool placement_check_time(const struct engine *engine, const char *what, double least_seconds,
                          struct error *err)
{
    return least_seconds <= HOPELESS_FACTOR * engine->settings.timeout ||
           fail(err, ERR_TOO_LARGE,
                "the %s would take about %.3g s; the limit is %g s (setting: timeout)", what,
                least_seconds, engine->settings.timeout);
}
