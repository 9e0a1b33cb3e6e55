#include "compute/engine/janitor.h"

#include <malloc.h>

#define SWEEP_SECONDS 1.0
#define QUIET_SWEEPS 5 /* Without a job, before the pools begin to shrink. */

/* `working` and `lost` have a bit for each device. */
static void sweep(struct engine *engine, int quiet_sweeps, uint32_t working, uint32_t lost)
{
    struct context *context = &engine->context;
    store_expire(context->store);
    sandbox_tend(context->sandbox);
    /* An eighth is left for what does not come from the pool: plans, and the codecs' own memory. */
    buffer_pool_set_ceiling(context->pool,
                            engine->settings.memory / 8 * 7 + store_usage(context->store).bytes);
    bool shrinks = quiet_sweeps >= QUIET_SWEEPS;
    if (shrinks)
        buffer_pool_trim(context->pool, buffer_pool_usage(context->pool).idle / 2);
    if (quiet_sweeps == QUIET_SWEEPS)
        malloc_trim(0);
    for (int i = 1; i < MAX_DEVICES; i++) {
        if (!((working | lost) >> i & 1))
            continue;
        struct gpu_device *gpu = engine->devices[i].gpu;
        if (lost >> i & 1)
            mirrors_trim(&context->home.mirrors, gpu, 0);
        if (shrinks)
            gpu_memory_trim(gpu, gpu_memory_usage(gpu).idle / 2);
    }
}

void *janitor_run(void *argument)
{
    struct engine *engine = argument;
    uint64_t issued = 0;
    int quiet_sweeps = 0;
    pthread_mutex_lock(&engine->lock);
    while (!engine->stopping) {
        bool quiet = list_is_empty(&engine->jobs) && issued == engine->tasks_issued;
        quiet_sweeps = quiet ? min_int(quiet_sweeps + 1, QUIET_SWEEPS + 1) : 0;
        issued = engine->tasks_issued;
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
