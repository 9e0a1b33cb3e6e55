/* Puts the engine's state before the scheduler, and refuses jobs that have no place. */
#include "compute/engine/state.h"

#include <math.h>

/* A job is refused when the model, which is rough, has it take this many times the timeout. */
#define HOPELESS_FACTOR 4

/* The jobs in its decoder will be ahead too. */
static double lane_wait(const struct device *device, int lanes)
{
    return queue_wait(&device->lanes, lanes) + device->coming_seconds / lanes;
}

static void make_snapshots(const struct queued_job *queued, uint32_t excluded,
                           struct device_snapshot *snapshots)
{
    const struct engine *engine = queued->engine;
    for (int i = 0; i < engine->device_count; i++) {
        const struct device *device = &engine->devices[i];
        bool ready = device->status.state == DEVICE_READY;
        bool waits = ready && device->gpu && !queued->urgent;
        int lanes = device->thread_pool.count - 1;
        snapshots[i] = (struct device_snapshot){
            .info = &device->status.info,
            .ready = ready,
            .stalled = device->overdue_count > 0,
            .excluded = (queued->failed_devices | excluded) >> i & 1,
            .speeds = device->speeds,
            .lanes = lanes,
            .lane_wait = waits ? lane_wait(device, lanes) : 0,
            /* Decoded images that wait for a lane may fill a quarter of the device. */
            .has_room_to_decode = device->decoded_bytes <= device->status.info.memory_bytes / 4,
            .encodes_jpeg = device->status.codes_jpeg,
        };
    }
}

static uint32_t candidate_devices(const struct queued_job *queued, uint32_t excluded,
                                  struct device_snapshot *snapshots)
{
    make_snapshots(queued, excluded, snapshots);
    return schedule_candidates(snapshots, queued->engine->device_count, queued->request.executor);
}

bool has_other_device(const struct queued_job *queued, uint32_t excluded)
{
    struct device_snapshot snapshots[MAX_DEVICES];
    return candidate_devices(queued, excluded, snapshots);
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

void explain_unavailable(const struct engine *engine, const char *name, struct error *err)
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

/* Makes the snapshots. Devices too small for the job are left out, unless no other may have it. */
static uint32_t find_candidates(const struct attempt *attempt, struct device_snapshot *snapshots,
                                struct error *err)
{
    const struct queued_job *queued = attempt->queued;
    const struct engine *engine = queued->engine;
    uint32_t too_small = 0;
    for (int i = 1; i < engine->device_count; i++)
        if (attempt->needs.device_bytes > engine->devices[i].status.info.memory_bytes)
            too_small |= 1U << i;
    uint32_t candidates = candidate_devices(queued, too_small, snapshots);
    if (!candidates)
        candidates = candidate_devices(queued, 0, snapshots);
    if (!candidates)
        explain_unavailable(engine, queued->request.executor, err);
    return candidates;
}

bool attempt_admit(struct attempt *attempt, struct error *err)
{
    struct engine *engine = attempt->queued->engine;
    struct needs *needs = &attempt->needs;
    if (!attempt->work.is_trivial)
        *needs = work_needs(&attempt->work);

    struct device_snapshot snapshots[MAX_DEVICES];
    pthread_mutex_lock(&engine->lock);
    uint32_t candidates = find_candidates(attempt, snapshots, err);
    if (candidates) {
        struct device *first = &engine->devices[__builtin_ctz(candidates)];
        if (attempt->work.is_trivial)
            attempt->device = first;
        /* Such a device's memory is the host's. */
        if (first->gpu && !first->status.info.is_gpu)
            needs->host_bytes += needs->device_bytes;
    }
    bool ok =
        candidates && budget_could_fit(&engine->budget, needs->body_bytes + needs->host_bytes, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

/* Adds what a device can say only when asked. */
static void ask(const struct attempt *attempt, const struct device *device,
                struct device_snapshot *snapshot)
{
    const struct work *work = &attempt->work;
    const struct file_source *file = work_pending_file(work, 0);
    snapshot->resident_bytes =
        work_resident_bytes(work, device->gpu, attempt->needs.workload.source_bytes);
    if (!snapshot->has_room_to_decode || !file || work->request->exact)
        return;
    const struct gpu_coder *coder = gpu_find_decoder(&device->coders, file->file, &file->header);
    if (coder)
        snapshot->decode_seconds = gpu_decode_seconds(coder, file->file, &file->header);
}

/* On an idle machine, and with the benefit of every doubt. */
static bool could_end_in_time(const struct attempt *attempt, struct device_snapshot *snapshots,
                              int count, uint32_t candidates, struct error *err)
{
    const struct engine_settings *settings = &attempt->queued->engine->shop.settings;
    for (int i = 0; i < count; i++) {
        snapshots[i].lane_wait = 0;
        snapshots[i].decode_seconds = fmin(snapshots[i].decode_seconds, 1e-6);
    }
    snapshots[0].speeds.compute = fmin(snapshots[0].speeds.compute, 1);
    struct situation idle = {snapshots, count, .threads = settings->threads};
    double seconds = schedule_placement(&attempt->needs.workload, &idle, candidates).finish;
    return seconds <= HOPELESS_FACTOR * settings->timeout ||
           fail(err, ERR_TOO_LARGE,
                "the job would take about %.3g s; the limit is %g s (setting: timeout)", seconds,
                settings->timeout);
}

/* It points to the snapshots, and to the calibration, which needs no lock. */
static struct situation survey(const struct queued_job *queued,
                               const struct device_snapshot *snapshots)
{
    const struct engine *engine = queued->engine;
    int cores = usable_cores(engine);
    int jobs = max_int(1, jobs_under_way(engine));
    struct load load = {engine->shop.settings.threads, engine->cores.waiting,
                        fmax(jobs, engine->crowd), engine->feeding_cores};
    bool crowded = jobs > 1;
    return (struct situation){
        .snapshots = snapshots,
        .count = engine->device_count,
        .core_wait = queued->urgent ? 0 : queue_wait(&engine->cores, cores),
        .threads = max_int(1, cores / jobs),
        .crowded = crowded,
        .load = crowded && !queued->urgent ? load : (struct load){0},
        .calibration = &engine->calibration,
        .now = clock_now(),
    };
}

/* Without the lock, which every job would wait for while placements are priced. */
static struct placement choose(const struct attempt *attempt, uint32_t candidates,
                               const struct situation *situation, struct device_snapshot *snapshots)
{
    const struct workload *workload = &attempt->needs.workload;
    struct placement placement;
    if (schedule_on_host(workload, situation, candidates, &placement))
        return placement;
    for (int i = 1; i < situation->count; i++)
        if (candidates >> i & 1)
            ask(attempt, &attempt->queued->engine->devices[i], &snapshots[i]);
    return schedule_placement(workload, situation, candidates);
}

static void book(struct attempt *attempt, double now)
{
    struct engine *engine = attempt->queued->engine;
    attempt->device = &engine->devices[attempt->placement.device];
    if (attempt->placement.device_decodes) {
        attempt->decoded_bytes = (size_t)attempt->needs.workload.input_bytes;
        attempt->device->decoded_bytes += attempt->decoded_bytes;
    }
    note_load(engine, attempt->placement.feeding, now);
}

bool attempt_place(struct attempt *attempt, struct error *err)
{
    const struct queued_job *queued = attempt->queued;
    struct engine *engine = queued->engine;
    struct device_snapshot snapshots[MAX_DEVICES];
    pthread_mutex_lock(&engine->lock);
    uint32_t candidates = find_candidates(attempt, snapshots, err);
    struct situation situation = survey(queued, snapshots);
    bool is_retry = queued->failed_devices;
    pthread_mutex_unlock(&engine->lock);
    if (!candidates)
        return false;

    attempt->placement = choose(attempt, candidates, &situation, snapshots);
    if (attempt->placement.finish > engine->shop.settings.timeout && !is_retry &&
        !could_end_in_time(attempt, snapshots, situation.count, candidates, err))
        return false;
    pthread_mutex_lock(&engine->lock);
    book(attempt, clock_now());
    pthread_mutex_unlock(&engine->lock);
    return true;
}
