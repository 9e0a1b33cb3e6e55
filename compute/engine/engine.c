/* Opening and closing the engine, and what it lends to its caller. */
#include "compute/engine/state.h"

#include <stdlib.h>

/* How long attempts whose jobs have been answered get to end, before they count as hung. */
#define CLOSING_SECONDS 2.0

static bool open_context(struct context *shop, const struct engine_settings *settings,
                         struct error *err)
{
    shop->settings = *settings;
    shop->settings.isa = settings->isa < isa_detect() ? settings->isa : isa_detect();
    shop->pool = buffer_pool_new(settings->memory / 2);
    shop->store = store_new(settings->store_memory, settings->store_ttl);
    canvas_home_init(&shop->home, shop->pool);
    if (!shop->pool || !shop->store)
        return fail_no_memory(err);
    return !settings->asset_dir ||
           assets_load(&shop->assets, settings->asset_dir, &shop->home, settings->max_pixels, err);
}

/* One for each core, the urgent one, and some that are always free for light_tasks. */
static int worker_count(int threads)
{
    return threads + 1 + max_int(2, threads / 2);
}

struct engine *engine_open(const struct engine_settings *settings, struct error *err)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        (void)fail_no_memory(err);
        return NULL;
    }
    /* It is held so briefly that a little spinning beats sleeping. */
    engine->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_init(&engine->changed, NULL);
    pthread_cond_init(&engine->watchdog_wake, NULL);
    list_init(&engine->tickets);
    queue_init(&engine->memory);
    queue_init(&engine->light_tasks);
    queue_init(&engine->cores);
    atomic_init(&engine->share, settings->threads);
    engine->budget.limit = settings->memory;
    if (open_context(&engine->shop, settings, err) &&
        thread_pool_start(&engine->thread_pool, engine, NULL, worker_count(settings->threads),
                          err) &&
        devices_start(engine, err) && watchdog_start(engine, err))
        return engine;
    engine_close(engine);
    return NULL;
}

void engine_await_devices(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    while (devices_are_starting(engine))
        pthread_cond_wait(&engine->changed, &engine->lock);
    pthread_mutex_unlock(&engine->lock);
}

/* False if an attempt hangs. */
static bool finish_jobs(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->closing = true;
    while (!list_is_empty(&engine->tickets))
        pthread_cond_wait(&engine->changed, &engine->lock);
    double until = clock_now() + CLOSING_SECONDS;
    while (engine->live_tickets && clock_wait_until(&engine->changed, &engine->lock, until))
        continue;
    bool finished = !engine->live_tickets;
    engine->stopping = true;
    pthread_mutex_unlock(&engine->lock);
    return finished;
}

bool engine_close(struct engine *engine)
{
    if (!engine)
        return true;
    bool finished = finish_jobs(engine);
    double until = clock_now() + CLOSING_SECONDS;
    bool stopped = watchdog_stop(engine, until);
    stopped = thread_pool_stop(&engine->thread_pool, engine, until) && stopped;
    /* A hung call may still use any of what follows. */
    if (!finished || !devices_stop(engine, until) || !stopped)
        return false;

    struct context *shop = &engine->shop;
    store_free(shop->store);
    assets_free(&shop->assets);
    /* Pinned buffers go while their devices are there to unpin them. */
    if (shop->pool)
        buffer_pool_trim(shop->pool, 0);
    devices_close(engine);
    buffer_pool_free(shop->pool);
    free(engine->thread_pool.workers);
    free(engine);
    return true;
}

struct buffer_pool *engine_pool(struct engine *engine)
{
    return engine->shop.pool;
}

bool engine_reserve_body(struct engine *engine, size_t bytes, struct error *err)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = budget_take_body(&engine->budget, bytes, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

void engine_charge_answer(struct engine *engine, size_t bytes)
{
    pthread_mutex_lock(&engine->lock);
    engine->budget.answers += bytes;
    pthread_mutex_unlock(&engine->lock);
}

static void give_back(struct engine *engine, size_t *account, size_t bytes)
{
    pthread_mutex_lock(&engine->lock);
    *account -= bytes;
    grant_memory(engine);
    pthread_mutex_unlock(&engine->lock);
}

void engine_return_body(struct engine *engine, size_t bytes)
{
    give_back(engine, &engine->budget.bodies, bytes);
}

void engine_return_answer(struct engine *engine, size_t bytes)
{
    give_back(engine, &engine->budget.answers, bytes);
}

bool engine_list_group(struct engine *engine, const char *group, struct arena *arena,
                       struct stored_info **images, int *count, struct error *err)
{
    return store_list(engine->shop.store, group, arena, images, count, err);
}
