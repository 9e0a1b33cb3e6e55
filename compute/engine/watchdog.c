/*
 * Two threads that act on time. The watchdog answers jobs that are late or unwanted, and so never
 * calls a driver. The janitor gives memory back, which may mean calling one.
 */
#include "compute/engine/state.h"

#include <malloc.h>

#define WATCH_SECONDS 0.01
#define DOZE_SECONDS 1.0
#define SWEEP_SECONDS 1.0
#define QUIET_SWEEPS 5 /* Without a job, before the pools begin to shrink. */

/* A job's `answer` must not meet its `prepare`, which is brief and looks at the clock next. */
static bool is_being_prepared(const struct queued_job *queued)
{
    const struct attempt *attempt = queued->attempt;
    return attempt->phase == PHASE_PREPARE && !attempt->waits_at && !queued->blockers;
}

/* Claims a queued whose deadline has passed or that was cancelled; NULL if there is none. */
static struct queued_job *claim_stopped(struct engine *engine, struct job_result *result)
{
    for (struct link *at = engine->tickets.next; at != &engine->tickets; at = at->next) {
        struct queued_job *queued = CONTAINER_OF(at, struct queued_job, link);
        if (queued->answered || is_being_prepared(queued) ||
            deadline_check(&queued->job->deadline, &result->err))
            continue;
        struct attempt *attempt = queued->attempt;
        result->executor = attempt->device ? attempt->device->status.info.executor : NULL;
        result->device = attempt->device ? attempt->device->status.info.id : NULL;
        queued_job_claim(queued);
        if (attempt->waits_at || queued->blockers)
            attempt_dismiss(attempt);
        return queued;
    }
    return NULL;
}

static void *watch(void *argument)
{
    struct engine *engine = argument;
    uint64_t issued = 0;
    pthread_mutex_lock(&engine->lock);
    while (!engine->stopping) {
        struct job_result result = {0};
        struct queued_job *queued = claim_stopped(engine, &result);
        if (queued) {
            pthread_mutex_unlock(&engine->lock);
            queued_job_answer(queued, &result);
            pthread_mutex_lock(&engine->lock);
            continue;
        }
        double now = clock_now();
        note_load(engine, 0, now);
        for (int i = 0; i < COUNT_OF(engine->discoveries); i++)
            discovery_watch(&engine->discoveries[i], now);
        for (int i = 1; i < engine->device_count; i++)
            device_watch(&engine->devices[i], now);
        engine->watchdog_dozes =
            list_is_empty(&engine->tickets) && issued == engine->tickets_issued;
        issued = engine->tickets_issued;
        clock_wait_until(&engine->watchdog_wake, &engine->lock,
                         now + (engine->watchdog_dozes ? DOZE_SECONDS : WATCH_SECONDS));
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

/* `working` and `lost` have a bit for each device. */
static void sweep(struct engine *engine, int quiet_sweeps, uint32_t working, uint32_t lost)
{
    struct context *shop = &engine->shop;
    store_expire(shop->store);
    /* An eighth is left for what does not come from the pool: plans, and the codecs' own memory. */
    buffer_pool_set_ceiling(shop->pool,
                            shop->settings.memory / 8 * 7 + store_usage(shop->store).bytes);
    bool shrinks = quiet_sweeps >= QUIET_SWEEPS;
    if (shrinks)
        buffer_pool_trim(shop->pool, buffer_pool_usage(shop->pool).idle / 2);
    if (quiet_sweeps == QUIET_SWEEPS)
        malloc_trim(0);
    for (int i = 1; i < MAX_DEVICES; i++) {
        if (!((working | lost) >> i & 1))
            continue;
        struct gpu_device *gpu = engine->devices[i].gpu;
        if (lost >> i & 1)
            mirrors_trim(&shop->home.mirrors, gpu, 0);
        if (shrinks)
            gpu_memory_trim(gpu, gpu_memory_usage(gpu).idle / 2);
    }
}

static void *tidy(void *argument)
{
    struct engine *engine = argument;
    uint64_t issued = 0;
    int quiet_sweeps = 0;
    pthread_mutex_lock(&engine->lock);
    while (!engine->stopping) {
        bool quiet = list_is_empty(&engine->tickets) && issued == engine->tickets_issued;
        quiet_sweeps = quiet ? min_int(quiet_sweeps + 1, QUIET_SWEEPS + 1) : 0;
        issued = engine->tickets_issued;
        uint32_t working = 0, lost = 0;
        for (int i = 1; i < engine->device_count; i++) {
            const struct device *device = &engine->devices[i];
            if (!device->overdue_count) {
                working |= (uint32_t)(device->status.state == DEVICE_READY) << i;
                lost |= (uint32_t)(device->status.state == DEVICE_LOST) << i;
            }
        }
        pthread_mutex_unlock(&engine->lock);
        sweep(engine, quiet_sweeps, working, lost);
        pthread_mutex_lock(&engine->lock);
        double next = clock_now() + SWEEP_SECONDS;
        while (!engine->stopping && clock_wait_until(&engine->changed, &engine->lock, next))
            continue;
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

bool watchdog_start(struct engine *engine, struct error *err)
{
    engine->keeper_count += thread_start(&engine->keepers[0], "watchdog", watch, engine, err);
    if (engine->keeper_count)
        engine->keeper_count += thread_start(&engine->keepers[1], "janitor", tidy, engine, err);
    return engine->keeper_count == COUNT_OF(engine->keepers);
}

bool watchdog_stop(struct engine *engine, double until)
{
    pthread_mutex_lock(&engine->lock);
    pthread_cond_signal(&engine->watchdog_wake);
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    bool ok = true;
    for (int i = 0; i < engine->keeper_count; i++)
        ok = thread_join(engine->keepers[i], until) && ok;
    return ok;
}
