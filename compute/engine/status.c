/* What the engine tells about itself. */
#include "compute/engine/engine.h"

#include <stdio.h>
#include <stdlib.h>

#include "compute/engine/availability.h"
#include "compute/engine/devices.h"

/* The first device in that state; with a name, among those that have it. NULL if there is none. */
static const struct device_status *find(const struct engine *engine, const char *name,
                                        enum device_state state)
{
    for (int i = 0; i < engine->device_count; i++) {
        const struct device_status *status = &engine->devices[i].status;
        if (status->state == state && (!name || device_is_named(&status->info, name)))
            return status;
    }
    return NULL;
}

static bool check_health(const struct engine *engine, struct error *err)
{
    if (!find(engine, NULL, DEVICE_READY) && !devices_are_starting(engine))
        return fail(err, ERR_EXECUTOR_UNAVAILABLE, "no executor works; see /v1/devices");
    for (const char *const *name = engine->settings.require; name && *name; name++) {
        const struct device_status *lost = find(engine, *name, DEVICE_LOST);
        if (lost && !find(engine, *name, DEVICE_READY))
            return fail(err, ERR_EXECUTOR_UNAVAILABLE, "%s is lost (setting: require): %s",
                        lost->info.id, lost->why);
    }
    return true;
}

static bool check_readiness(const struct engine *engine, struct error *err)
{
    if (devices_are_starting(engine))
        return fail(err, ERR_EXECUTOR_UNAVAILABLE, "the devices are still starting");
    for (const char *const *name = engine->settings.require; name && *name; name++) {
        if (!find(engine, *name, DEVICE_READY)) {
            explain_unavailable(engine, *name, err);
            error_add_context(err, "setting require");
            return false;
        }
    }
    return check_health(engine, err);
}

bool engine_is_healthy(struct engine *engine, struct error *why_not)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = check_health(engine, why_not);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool engine_is_ready(struct engine *engine, struct error *why_not)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = check_readiness(engine, why_not);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool engine_is_fit(struct engine *engine, struct error *why_not)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = devices_are_starting(engine) || check_readiness(engine, why_not);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

static void copy_counts(const struct engine *engine, struct engine_status *status)
{
    status->device_count = engine->device_count;
    for (int i = 0; i < engine->device_count; i++)
        status->devices[i] = engine->devices[i].status;
    status->missing_count = 0;
    for (int i = 0; i < COUNT_OF(engine->discoveries); i++) {
        const struct discovery *discovery = &engine->discoveries[i];
        if (!discovery->why_none.code)
            continue;
        int place = status->missing_count++;
        status->missing[place].executor = discovery->backend->executor;
        snprintf(status->missing[place].why, sizeof status->missing[place].why, "%s",
                 discovery->why_none.detail);
    }
    status->queued = engine->waiting[0] + engine->waiting[1];
    status->running = engine->running;
    status->planned_calls = engine->context.planned_calls;
    status->memory_reserved = budget_used(&engine->budget) - engine->budget.overdraft +
                              store_overdraft(engine->context.store);
}

static int compare_ids(const void *a, const void *b)
{
    return strverscmp(((const struct device_status *)a)->info.id,
                      ((const struct device_status *)b)->info.id);
}

void engine_status(struct engine *engine, struct engine_status *status)
{
    pthread_mutex_lock(&engine->lock);
    copy_counts(engine, status);
    pthread_mutex_unlock(&engine->lock);

    struct buffer_pool_usage host = buffer_pool_usage(engine->context.pool);
    status->memory_idle = host.idle;
    for (int i = 0; i < status->device_count; i++) {
        struct gpu_device *gpu = engine->devices[i].gpu;
        if (status->devices[i].state == DEVICE_READY) {
            struct buffer_pool_usage usage = gpu ? gpu_memory_usage(gpu) : host;
            status->devices[i].memory_used = usage.live + usage.idle;
        }
    }
    qsort(status->devices, (size_t)status->device_count, sizeof *status->devices, compare_ids);
    status->store = store_usage(engine->context.store);
    status->sandbox = sandbox_status(engine->context.sandbox);
}
