/* Opening and closing the engine, and what it lends to its caller. */
#include "compute/engine/engine.h"

#include <stdlib.h>

#include "compute/engine/devices.h"
#include "compute/engine/janitor.h"
#include "compute/engine/memory.h"
#include "compute/engine/queued_job.h"
#include "compute/engine/storing.h"
#include "compute/engine/task.h"
#include "compute/engine/thread_pool.h"
#include "compute/engine/watchdog.h"

/* How long tasks whose jobs have been answered get to end, before they count as hung. */
#define CLOSING_SECONDS 2.0

static bool open_context(struct engine *engine, const struct engine_settings *settings,
                         struct error *err)
{
    struct context *context = &engine->context;
    *context = (struct context){settings->threads,
                                settings->max_dabs,
                                settings->max_pixels,
                                settings->formats,
                                buffer_pool_new(settings->memory / 2),
                                .max_frames = settings->max_frames};
    canvas_home_init(&context->home, context->pool);
    if (!context->pool)
        return fail_no_memory(err);
    struct store_settings store = {
        settings->store_memory, settings->store_ttl, settings->store_dir,    settings->store_disk,
        settings->store_keep,   &context->home,      wake_tasks_after_store, engine};
    context->store = store_open(&store, err);
    context->sandbox = context->store ? sandbox_open(settings->sandbox, err) : NULL;
    if (!context->sandbox)
        return false;
    struct codec_env env = context_codec_env(context, NULL, 1);
    env.formats = ~0U; /* That setting is for what clients send. */
    return !settings->asset_dir ||
           assets_load(&context->assets, settings->asset_dir, &context->home, &env, err);
}

/* One for each core and one more, the urgent one, and some that are always free for light tasks. */
static int worker_count(int threads)
{
    return threads + 2 + max_int(2, threads / 2);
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
    list_init(&engine->jobs);
    queue_init(&engine->turns);
    queue_init(&engine->memory);
    queue_init(&engine->disk);
    queue_init(&engine->light);
    for (int i = 0; i < CORE_CLASSES; i++)
        queue_init(&engine->backlogs[i].queue);
    cores_init(&engine->cores, settings->threads);
    atomic_init(&engine->share, settings->threads);
    engine->budget.limit = settings->memory;
    engine->settings = *settings;
    engine->settings.isa = settings->isa < isa_detect() ? settings->isa : isa_detect();
    engine->serve = task_serve;
    if (open_context(engine, settings, err) &&
        thread_pool_start(&engine->pool, engine, NULL, worker_count(settings->threads), err) &&
        devices_start(engine, err) &&
        (engine->has_watchdog =
             thread_start(&engine->watchdog, "watchdog", watchdog_run, engine, err)) &&
        (engine->has_janitor = thread_start(&engine->janitor, "janitor", janitor_run, engine, err)))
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

/* False if a task hangs. */
static bool finish_jobs(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->closing = true;
    while (!list_is_empty(&engine->jobs))
        pthread_cond_wait(&engine->changed, &engine->lock);
    double until = clock_now() + CLOSING_SECONDS;
    while (engine->live_jobs && clock_wait_until(&engine->changed, &engine->lock, until))
        continue;
    bool finished = !engine->live_jobs;
    engine->stopping = true;
    pthread_cond_signal(&engine->watchdog_wake);
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    return finished;
}

bool engine_close(struct engine *engine)
{
    if (!engine)
        return true;
    bool finished = finish_jobs(engine);
    double until = clock_now() + CLOSING_SECONDS;
    bool stopped = !engine->has_watchdog || thread_join(engine->watchdog, until);
    stopped = (!engine->has_janitor || thread_join(engine->janitor, until)) && stopped;
    stopped = thread_pool_stop(&engine->pool, engine, until) && stopped;
    /* A hung call may still use any of what follows. */
    if (!finished || !devices_stop(engine, until) || !stopped)
        return false;

    struct context *context = &engine->context;
    sandbox_close(context->sandbox);
    store_close(context->store);
    assets_free(&context->assets);
    /* Pinned buffers go while their devices are there to unpin them. */
    if (context->pool)
        buffer_pool_trim(context->pool, 0);
    devices_close(engine);
    buffer_pool_free(context->pool);
    free(engine->pool.workers);
    free(engine);
    return true;
}

bool engine_has_room(struct engine *engine, bool high_priority, struct error *err)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = jobs_have_room(engine, high_priority, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool engine_submit(struct engine *engine, struct job *job, struct error *err)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = job_accept(engine, job, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

struct buffer_pool *engine_pool(struct engine *engine)
{
    return engine->context.pool;
}

bool engine_has_asset(const struct engine *engine, const char *name)
{
    return assets_find(&engine->context.assets, name) != NULL;
}

bool engine_reserve_body(struct engine *engine, size_t bytes, struct error *err)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = budget_take_body(&engine->budget, bytes, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

void engine_charge_answer(struct engine *engine, const struct job_result *result, size_t bytes)
{
    pthread_mutex_lock(&engine->lock);
    engine->budget.answers += bytes - result->counted_bytes;
    memory_grant(engine);
    pthread_mutex_unlock(&engine->lock);
}

static void give_back(struct engine *engine, size_t *account, size_t bytes)
{
    pthread_mutex_lock(&engine->lock);
    *account -= bytes;
    memory_grant(engine);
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
    return store_list(engine->context.store, group, arena, images, count, err);
}
