/*
 * The threads that serve attempts, and the budget of cores. The CPU has more workers than cores,
 * so that light_tasks never wait for a long job. Each lane has a worker of its own.
 */
#include "compute/engine/state.h"

#include <math.h>
#include <stdlib.h>

#include "compute/base/parallel.h"

/* The time over which the load is remembered. */
#define LOAD_WINDOW_SECONDS 0.25

int jobs_under_way(const struct engine *engine)
{
    return engine->waiting[0] + engine->waiting[1] + engine->running;
}

void note_load(struct engine *engine, double feeding_seconds, double now)
{
    double kept = exp((engine->load_noted - now) / LOAD_WINDOW_SECONDS);
    engine->feeding_cores = engine->feeding_cores * kept + feeding_seconds / LOAD_WINDOW_SECONDS;
    engine->crowd = fmax(engine->crowd * kept, jobs_under_way(engine));
    engine->load_noted = now;
}

int usable_cores(const struct engine *engine)
{
    int threads = engine->shop.settings.threads;
    return threads - min_int((int)engine->feeding_cores, threads * 3 / 4);
}

static void divide_cores(struct engine *engine)
{
    int jobs = max_int(1, engine->cores.busy + engine->cores.waiting);
    atomic_store(&engine->share, max_int(1, usable_cores(engine) / jobs));
}

/* High priority has one core beyond the budget. */
static bool has_core_for(const struct engine *engine, const struct attempt *attempt)
{
    return engine->cores.busy < usable_cores(engine) ||
           (attempt->queued->urgent && !engine->urgent_on_cores);
}

static void occupy(struct queue *queue, struct attempt *attempt)
{
    struct engine *engine = attempt->queued->engine;
    attempt->served_at = queue;
    queue->busy++;
    queue->busy_seconds += attempt->expected_seconds;
    queued_job_start(attempt->queued);
    if (queue == &engine->cores) {
        engine->urgent_on_cores += attempt->queued->urgent;
        divide_cores(engine);
    }
}

bool take_free_core(struct attempt *attempt, double seconds)
{
    struct engine *engine = attempt->queued->engine;
    const struct attempt *first = queue_first(&engine->cores);
    bool is_next = !first || (attempt->queued->urgent && !first->queued->urgent);
    if (!is_next || !has_core_for(engine, attempt))
        return false;
    attempt->expected_seconds = seconds;
    occupy(&engine->cores, attempt);
    return true;
}

static void wake_one(struct thread_pool *thread_pool, bool urgent)
{
    for (int i = urgent ? 0 : 1; i < thread_pool->count; i++) {
        struct worker *worker = &thread_pool->workers[i];
        if (worker->idle) {
            worker->idle = false;
            thread_pool->waking++;
            pthread_cond_signal(&worker->wake);
            return;
        }
    }
}

/* What a worker of the CPU, or with a device one of its lanes, should take now; or NULL. */
static struct attempt *next_attempt(struct engine *engine, struct device *device)
{
    if (device)
        return device->status.state == DEVICE_READY ? queue_first(&device->lanes) : NULL;
    struct attempt *light_task = queue_first(&engine->light_tasks);
    struct attempt *heavy = queue_first(&engine->cores);
    if (!heavy || !has_core_for(engine, heavy))
        return light_task;
    return light_task && light_task->queued->urgent && !heavy->queued->urgent ? light_task : heavy;
}

/* Sees to it that nothing which could start is left lying. */
static void wake_if_needed(struct engine *engine, struct device *device)
{
    struct thread_pool *thread_pool = device ? &device->thread_pool : &engine->thread_pool;
    const struct attempt *attempt = thread_pool->waking ? NULL : next_attempt(engine, device);
    if (attempt)
        wake_one(thread_pool, attempt->queued->urgent);
}

void release_slot(struct attempt *attempt)
{
    struct engine *engine = attempt->queued->engine;
    struct queue *queue = attempt->served_at;
    if (!queue)
        return;
    attempt->served_at = NULL;
    queue->busy--;
    queue->busy_seconds = queue->busy ? queue->busy_seconds - attempt->expected_seconds : 0;
    /* Nobody is woken: the worker that leaves takes the next job itself. */
    if (queue == &engine->cores) {
        engine->urgent_on_cores -= attempt->queued->urgent;
        divide_cores(engine);
    }
}

void send_to(struct queue *queue, struct attempt *attempt, double seconds)
{
    struct engine *engine = attempt->queued->engine;
    queue_add(queue, attempt, seconds);
    if (queue != &engine->light_tasks && queue != &engine->cores)
        wake_one(&attempt->device->thread_pool, attempt->queued->urgent);
    else if (queue == &engine->light_tasks || has_core_for(engine, attempt))
        wake_one(&engine->thread_pool, attempt->queued->urgent);
}

static struct attempt *take(struct worker *worker)
{
    struct engine *engine = worker->engine;
    struct attempt *attempt = next_attempt(engine, worker->device);
    if (attempt && worker->urgent_only && !attempt->queued->urgent)
        attempt = NULL;
    if (attempt) {
        struct queue *queue = attempt->waits_at;
        queue_remove(attempt);
        if (attempt->queued->answered)
            attempt->phase = PHASE_END;
        else if (queue != &engine->light_tasks)
            occupy(queue, attempt);
    }
    wake_if_needed(engine, worker->device);
    return attempt;
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct engine *engine = worker->engine;
    struct thread_pool *thread_pool =
        worker->device ? &worker->device->thread_pool : &engine->thread_pool;
    parallel_follow(&engine->share);
    pthread_mutex_lock(&engine->lock);
    while (!engine->stopping) {
        struct attempt *attempt = take(worker);
        if (attempt) {
            pthread_mutex_unlock(&engine->lock);
            attempt_serve(worker, attempt);
            if (worker->fault.code)
                device_recover(worker);
            pthread_mutex_lock(&engine->lock);
            continue;
        }
        worker->idle = true;
        while (worker->idle && !engine->stopping)
            pthread_cond_wait(&worker->wake, &engine->lock);
        thread_pool->waking--;
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

/*
 * libgomp keeps a team for each worker. The nth is woken only when n - 1 others are busy, so it
 * gets by with a smaller one, and all teams together stay near threads * ln(threads).
 */
static int team_size(int threads, int worker)
{
    return max_int(1, threads / max_int(1, worker - 1));
}

bool thread_pool_start(struct thread_pool *thread_pool, struct engine *engine,
                       struct device *device, int count, struct error *err)
{
    struct worker *workers = calloc((size_t)count, sizeof *workers);
    bool ok = workers || fail_no_memory(err);
    pthread_mutex_lock(&engine->lock);
    thread_pool->workers = workers;
    for (int i = 0; ok && i < count; i++) {
        workers[i] = (struct worker){
            .engine = engine,
            .device = device,
            .lane = device ? device->open_lanes[i] : NULL,
            .team = device ? 1 : team_size(engine->shop.settings.threads, i),
            .urgent_only = i == 0,
        };
        pthread_cond_init(&workers[i].wake, NULL);
        ok = thread_start(&workers[i].thread, device ? device->status.info.id : "worker", serve,
                          &workers[i], err);
        thread_pool->count += ok;
    }
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool thread_pool_stop(struct thread_pool *thread_pool, struct engine *engine, double until)
{
    pthread_mutex_lock(&engine->lock);
    int count = thread_pool->count;
    for (int i = 0; i < count; i++)
        pthread_cond_signal(&thread_pool->workers[i].wake);
    pthread_mutex_unlock(&engine->lock);
    for (int i = 0; i < count; i++)
        if (!thread_join(thread_pool->workers[i].thread, until))
            return false;
    return true;
}
