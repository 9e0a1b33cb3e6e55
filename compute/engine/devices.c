#include "compute/engine/devices.h"

#include <stdio.h>
#include <stdlib.h>

#include "compute/base/log.h"
#include "compute/engine/faults.h"
#include "compute/engine/opening.h"
#include "compute/engine/selftest.h"
#include "compute/engine/thread_pool.h"
#include "compute/engine/trial.h"

#define OPENING_SECONDS 10.0 /* What a cold compile should take. */
#define TRIAL_POLL_SECONDS 0.02
#define NOT_WANTED "it is not among the executors (setting: executors)"

static bool wants_all(const struct engine *engine)
{
    return !engine->settings.executors || !*engine->settings.executors;
}

static bool wants_device(const struct engine *engine, const struct device_info *info)
{
    for (const char *const *name = engine->settings.executors; name && *name; name++)
        if (device_is_named(info, *name))
            return true;
    return wants_all(engine);
}

static bool wants_backend(const struct engine *engine, const struct gpu_backend *backend)
{
    for (const char *const *name = engine->settings.executors; name && *name; name++)
        if (name_is_of_executor(*name, backend->executor))
            return true;
    return wants_all(engine);
}

static struct device *add_device(struct engine *engine, const struct device_info *info,
                                 struct gpu_device *gpu)
{
    struct device *device = &engine->devices[engine->device_count++];
    bool wanted = wants_device(engine, info);
    device->engine = engine;
    device->gpu = gpu;
    device->status.info = *info;
    device->status.state = wanted ? DEVICE_STARTING : DEVICE_DISABLED;
    snprintf(device->status.why, sizeof device->status.why, "%s",
             wanted ? "it is still starting" : NOT_WANTED);
    queue_init(&device->lanes);
    list_init(&device->calls);
    return device;
}

/* Ends a device's start; `err` is NULL if all went well. */
static void settle(struct device *device, struct speeds speeds, const struct error *err)
{
    struct device_status *status = &device->status;
    if (err)
        device_retire(device, err->detail);
    if (status->state != DEVICE_STARTING)
        return;
    device->speeds = speeds;
    status->state = DEVICE_READY;
    for (int i = 0; i < device->coders.count; i++)
        status->codecs[i].format = device->coders.items[i].codec->format;
    status->why[0] = '\0';
    log_info("%s is ready: %s", status->info.id, status->info.name);
    log_debug("%s: %.2f x the estimates, %.0f us a run, %.1f GB/s", status->info.id, speeds.compute,
              speeds.latency * 1e6, device->gpu ? speeds.bus * 1e-9 : 0);
    pthread_cond_broadcast(&device->engine->changed);
}

static bool start_gpu(struct device *device, struct speeds *speeds, struct error *err)
{
    struct gpu_device *gpu = device->gpu;
    int count = 1 + (gpu->info.is_gpu ? GPU_LANES : 1);
    struct opening opening = {device->engine->context.pool, device->open_lanes, count,
                              &device->coders, device->engine->settings.nvdec};
    if (!open_and_test(gpu, opening, err))
        return false;
    struct gpu_runner runner = gpu_runner(opening.pool, device->open_lanes[count - 1]);
    if (!selftest_measure(&runner.runner, gpu, speeds, err))
        return false;
    gpu->slowness = speeds->compute;
    return thread_pool_start(&device->pool, device->engine, device, count, err);
}

/* A trial that hangs is ended once the watchdog has retired its device, or the engine stops. */
static void await_trial(struct device *device, pid_t child)
{
    struct engine *engine = device->engine;
    struct driver_call call = {0};
    pthread_mutex_lock(&engine->lock);
    driver_call_begin(device, &call, OPENING_SECONDS);
    while (device->status.state == DEVICE_STARTING && !engine->stopping && !trial_has_ended(child))
        clock_wait_until(&engine->changed, &engine->lock, clock_now() + TRIAL_POLL_SECONDS);
    driver_call_end(device, &call);
    pthread_mutex_unlock(&engine->lock);
}

/* Whether the daemon should go on to open the device itself. */
static bool pass_trial(struct device *device)
{
    struct engine *engine = device->engine;
    pid_t child = trial_start(engine->settings.trial_program, device->gpu);
    if (!child)
        return true;
    await_trial(device, child);
    struct error err;
    bool survived = trial_finish(child, &err);
    pthread_mutex_lock(&engine->lock);
    if (!survived && !engine->stopping)
        device_retire(device, err.detail);
    bool goes_on = device->status.state == DEVICE_STARTING && !engine->stopping;
    pthread_mutex_unlock(&engine->lock);
    return goes_on;
}

static void *open_device(void *argument)
{
    struct device *device = argument;
    struct engine *engine = device->engine;
    bool is_tried = engine->settings.trial_program && trial_is_due(device->gpu);
    if (is_tried && !pass_trial(device))
        return NULL;
    struct driver_call call = {0};
    pthread_mutex_lock(&engine->lock);
    driver_call_begin(device, &call, OPENING_SECONDS);
    pthread_mutex_unlock(&engine->lock);

    struct speeds speeds = {0};
    struct error err;
    bool ok = start_gpu(device, &speeds, &err);
    if (ok && is_tried)
        trial_record_success(device->gpu);

    pthread_mutex_lock(&engine->lock);
    driver_call_end(device, &call);
    settle(device, speeds, ok ? NULL : &err);
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

static void *discover(void *argument)
{
    struct discovery *discovery = argument;
    struct engine *engine = discovery->engine;
    struct gpu_device *found[(MAX_DEVICES - 1) / COUNT_OF(engine->discoveries)];
    struct error err = {0};
    int count = discovery->backend->discover(found, COUNT_OF(found), &err);

    pthread_mutex_lock(&engine->lock);
    discovery->why_none.code = ERR_NONE; /* It may have been given up. */
    if (!count) {
        set_error(&discovery->why_none, ERR_EXECUTOR_UNAVAILABLE, "%s", err.detail);
        log_info("%s has no device: %s", discovery->backend->executor, err.detail);
    }
    for (int i = 0; i < count; i++) {
        struct device *device = add_device(engine, &found[i]->info, found[i]);
        if (device->status.state != DEVICE_STARTING || engine->stopping)
            continue;
        device->has_opener = thread_start(&device->opener, "opener", open_device, device, &err);
        if (!device->has_opener)
            device_retire(device, err.detail);
    }
    discovery->pending = false;
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

static struct device_info describe_host(const struct engine_settings *settings)
{
    struct device_info info = {
        .id = "openmp:0",
        .executor = "openmp",
        .name = "CPU",
        .platform = "OpenMP",
        .compute_units = settings->threads,
        .memory_bytes = settings->memory,
    };
    snprintf(info.driver, sizeof info.driver, "%s", isa_name(settings->isa));
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return info;
    char line[256];
    while (fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", info.name) != 1)
        continue;
    fclose(file);
    return info;
}

static void open_host(struct engine *engine)
{
    struct device_info info = describe_host(&engine->settings);
    struct cpu_runner runner = cpu_runner(engine->context.pool, engine->settings.isa, 1);
    struct speeds speeds = {0};
    struct error err;
    bool ok = selftest_check(&runner.runner, &err) &&
              selftest_measure(&runner.runner, NULL, &speeds, &err);
    pthread_mutex_lock(&engine->lock);
    settle(add_device(engine, &info, NULL), speeds, ok ? NULL : &err);
    pthread_mutex_unlock(&engine->lock);
}

bool devices_start(struct engine *engine, struct error *err)
{
    const struct gpu_backend *const backends[] = {&cuda_backend, &opencl_backend};
    open_host(engine);
    bool ok = true;
    pthread_mutex_lock(&engine->lock);
    for (int i = 0; ok && i < COUNT_OF(backends); i++) {
        struct discovery *discovery = &engine->discoveries[i];
        *discovery = (struct discovery){engine, backends[i], .started = clock_now()};
        if (wants_backend(engine, backends[i])) {
            ok = thread_start(&discovery->thread, "discovery", discover, discovery, err);
            discovery->has_thread = discovery->pending = ok;
        } else {
            set_error(&discovery->why_none, ERR_EXECUTOR_UNAVAILABLE, NOT_WANTED);
        }
    }
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool devices_are_starting(const struct engine *engine)
{
    bool starting = false;
    for (int i = 0; i < COUNT_OF(engine->discoveries); i++)
        starting |= engine->discoveries[i].pending;
    for (int i = 0; i < engine->device_count; i++)
        starting |= engine->devices[i].status.state == DEVICE_STARTING;
    return starting;
}

bool devices_stop(struct engine *engine, double until)
{
    /* Ending the process under a driver that is still compiling may crash it. */
    double opened = until + 2 * OPENING_SECONDS;
    for (int i = 0; i < COUNT_OF(engine->discoveries); i++)
        if (engine->discoveries[i].has_thread &&
            !thread_join(engine->discoveries[i].thread, opened))
            return false;
    for (int i = 1; i < engine->device_count; i++) {
        struct device *device = &engine->devices[i];
        if ((device->has_opener && !thread_join(device->opener, opened)) ||
            !thread_pool_stop(&device->pool, engine, until))
            return false;
    }
    return true;
}

void devices_close(struct engine *engine)
{
    for (int i = 1; i < engine->device_count; i++) {
        struct device *device = &engine->devices[i];
        gpu_coders_close(&device->coders);
        for (int lane = 0; lane < COUNT_OF(device->open_lanes) && device->open_lanes[lane]; lane++)
            device->gpu->backend->close_lane(device->open_lanes[lane]);
        device->gpu->backend->close(device->gpu);
        free(device->pool.workers);
    }
}
