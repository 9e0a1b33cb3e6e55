#include "compute/engine/thread_pool.h"

#include <math.h>
#include <stdlib.h>

#include "compute/base/parallel.h"
#include "compute/sandbox/child.h"

/* The most tasks that may be paused, for each core and beside that. */
#define PAUSED_PER_CORE 3
#define MORE_PAUSED 16

void task_enqueue(struct job_task *task, struct queue *queue, double seconds)
{
    task->entry.urgent = task->job->urgent;
    task->entry.seconds = seconds;
    task->since = clock_now();
    queue_add(queue, &task->entry);
}

void task_dequeue(struct job_task *task)
{
    double now = clock_now();
    queue_remove(&task->entry);
    task->waited_seconds += now - task->since;
    task->since = now;
}

static bool is_for_cores(const struct engine *engine, const struct queue *queue)
{
    return queue >= engine->cores.queues && queue < engine->cores.queues + CORE_CLASSES;
}

bool task_has_core(const struct job_task *task)
{
    return is_for_cores(engine_of(task), task->served_at);
}

static struct queue *core_queue_for(const struct job_task *task, double seconds)
{
    return &engine_of(task)->cores.queues[core_class(seconds, task->job->urgent)];
}

static void divide_cores(struct engine *engine)
{
    int tasks = max_int(1, cores_busy(&engine->cores) + cores_waiting(&engine->cores));
    atomic_store(&engine->share, max_int(1, engine->cores.limit / tasks));
}

static void occupy(struct job_task *task, struct queue *queue)
{
    task->served_at = queue;
    queue_count_busy(queue, &task->entry, 1);
    if (task->phase > PHASE_PLACE)
        job_mark_started(task->job);
    divide_cores(engine_of(task));
}

static void dequeue_and_occupy(struct job_task *task)
{
    struct queue *queue = task->entry.queue;
    task_dequeue(task);
    occupy(task, queue);
}

static void leave_slot(struct job_task *task)
{
    struct engine *engine = engine_of(task);
    if (task_has_core(task)) {
        double now = clock_now(), seconds = now - task->since;
        cores_charge(&engine->cores, (int)(task->served_at - engine->cores.queues), seconds);
        task->core_seconds += seconds;
        task->since = now;
    }
    if (task->served_at)
        queue_count_busy(task->served_at, &task->entry, -1);
    task->served_at = NULL;
    divide_cores(engine);
}

static void resume(struct job_task *task)
{
    pthread_cond_signal(&task->paused_on->wake);
    task->paused_on = NULL;
}

/* Resumes the paused tasks that are due. Returns the next that may start on a core, or NULL. */
static struct job_task *next_for_cores(struct engine *engine)
{
    struct job_task *task;
    while ((task = task_of_entry(cores_next(&engine->cores))) && task->paused_on) {
        dequeue_and_occupy(task);
        resume(task);
    }
    return task;
}

void task_release_slot(struct job_task *task)
{
    bool had_core = task_has_core(task);
    leave_slot(task);
    task->core_seconds = 0;
    /* No idle worker is woken: the one that leaves takes the next task itself. */
    if (had_core)
        next_for_cores(engine_of(task));
}

static void wake_one(struct thread_pool *pool, bool urgent)
{
    for (int i = urgent ? 0 : 1; i < pool->count; i++) {
        struct worker *worker = &pool->workers[i];
        if (worker->idle) {
            worker->idle = false;
            pool->waking++;
            pthread_cond_signal(&worker->wake);
            return;
        }
    }
}

/* What a worker of the CPU, or with a device one of its lanes, should take now; or NULL. */
static struct job_task *next_task(struct engine *engine, struct device *device)
{
    if (device)
        return device->status.state == DEVICE_READY
                   ? task_of_entry(queue_next(&device->lanes, NULL))
                   : NULL;
    struct job_task *light = task_of_entry(queue_next(&engine->light, NULL));
    struct job_task *heavy = next_for_cores(engine);
    return !heavy || (light && light->job->urgent && !heavy->job->urgent) ? light : heavy;
}

/* Sees to it that nothing which could start is left lying. */
static void wake_if_needed(struct engine *engine, struct device *device)
{
    struct thread_pool *pool = device ? &device->pool : &engine->pool;
    const struct job_task *task = next_task(engine, device);
    if (task && !pool->waking)
        wake_one(pool, task->job->urgent);
}

/* A stack's tasks come in dozens and are brief, so each worker that wakes calls the next. */
static void wake_for(struct thread_pool *pool, const struct job_task *task)
{
    if (!task->job->batch.stack || !pool->waking)
        wake_one(pool, task->job->urgent);
}

void send_to_any_worker(struct job_task *task)
{
    task_enqueue(task, &engine_of(task)->light, 0);
    wake_for(&engine_of(task)->pool, task);
}

void send_to_lanes(struct job_task *task, double seconds)
{
    task_enqueue(task, &task->device->lanes, seconds);
    wake_for(&task->device->pool, task);
}

bool send_to_cores(struct job_task *task, double seconds, bool may_keep)
{
    struct engine *engine = engine_of(task);
    task_enqueue(task, core_queue_for(task, seconds), seconds);
    struct job_task *next = next_for_cores(engine);
    if (next == task && may_keep)
        dequeue_and_occupy(task);
    else if (next)
        wake_one(&engine->pool, next->job->urgent);
    return task->served_at;
}

void task_dismiss(struct job_task *task)
{
    if (!task->entry.queue)
        return;
    task_dequeue(task);
    if (task->paused_on) {
        resume(task);
        return;
    }
    task->phase = PHASE_END;
    send_to_any_worker(task);
}

/* A wait costs more than a small picture does, so brief inputs of one stack share it. */
static void take_group(struct worker *worker, struct job_task *last)
{
    const struct queued_job *job = last->job;
    double seconds = last->placement.modelled[COST_RUN];
    for (struct job_task *next;
         job->batch.stack && (next = next_task(worker->engine, worker->device)); last = next) {
        seconds += next->placement.modelled[COST_RUN];
        if (next->job != job || seconds > SLICE_SECONDS)
            break;
        dequeue_and_occupy(next);
        last->next_in_group = next;
    }
    last->next_in_group = NULL;
}

static struct job_task *take(struct worker *worker)
{
    struct engine *engine = worker->engine;
    struct job_task *task = next_task(engine, worker->device);
    if (task && worker->urgent_only && !task->job->urgent)
        task = NULL;
    if (task && task->job->answered)
        task->phase = PHASE_END;
    if (task && (task->phase == PHASE_END || task->entry.queue == &engine->light))
        task_dequeue(task);
    else if (task)
        dequeue_and_occupy(task);
    if (task && worker->lane && task->phase != PHASE_END)
        take_group(worker, task);
    wake_if_needed(engine, worker->device);
    return task;
}

static bool add_worker(struct thread_pool *pool, struct engine *engine, struct device *device,
                       struct error *err);

/* Waits inside a phase, without its core, while another worker stands in for this one. */
static void pause_task(struct worker *worker, struct job_task *task)
{
    struct engine *engine = worker->engine;
    struct thread_pool *pool = &engine->pool;
    struct error ignored;
    if (pool->count - pool->paused <= pool->wanted &&
        (pool->count == pool->capacity || !add_worker(pool, engine, NULL, &ignored)))
        return;
    struct queue *queue = task->served_at;
    leave_slot(task);
    task_enqueue(task, queue, task->entry.seconds);
    task->paused_on = worker;
    pool->paused++;
    wake_if_needed(engine, NULL);
    child_pause_awaited(true);
    while (task->paused_on)
        pthread_cond_wait(&worker->wake, &engine->lock);
    child_pause_awaited(false);
    pool->paused--;
}

/* The clock alone may also have run on while the thread was not scheduled. */
static bool has_outlasted_light_phase(struct worker *worker)
{
    double cpu_seconds = clock_thread_seconds();
    if (!worker->cpu_mark)
        worker->cpu_mark = cpu_seconds;
    return cpu_seconds - worker->cpu_mark >= SLICE_SECONDS || child_is_awaited();
}

/* False if the task is to begin again, from a queue in which it holds no worker. */
static bool take_turn(struct worker *worker, struct job_task *task)
{
    struct engine *engine = worker->engine;
    bool has_spare_workers = engine->pool.paused < engine->cores.limit + MORE_PAUSED / 4;
    if (task->phase <= PHASE_PLAN && !task->plans_on_core && !has_spare_workers) {
        task->plans_on_core = true;
        return false;
    }
    /* A task that outlasts its estimate moves to a longer class, and so lets another start. */
    struct queue *queue = task->served_at;
    leave_slot(task);
    if (!queue || has_spare_workers)
        queue = core_queue_for(task, fmax(task->entry.seconds, task->core_seconds));
    occupy(task, queue);
    wake_if_needed(engine, NULL);
    if (cores_should_pause(&engine->cores, (int)(queue - engine->cores.queues)))
        pause_task(worker, task);
    return true;
}

/* Called wherever long work looks at its deadline. */
static bool share_cores(void *context, double now)
{
    struct worker *worker = context;
    struct job_task *task = worker->task;
    if (!task || now < task->since + SLICE_SECONDS)
        return true;
    if (!task->served_at) {
        task->since = now;
        if (!has_outlasted_light_phase(worker))
            return true;
    }
    pthread_mutex_lock(&worker->engine->lock);
    bool goes_on = task->job->answered || take_turn(worker, task);
    pthread_mutex_unlock(&worker->engine->lock);
    return goes_on;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct engine *engine = worker->engine;
    struct thread_pool *pool = worker->device ? &worker->device->pool : &engine->pool;
    parallel_follow(&engine->share);
    if (!worker->device)
        deadline_set_checkpoint(share_cores, worker);
    pthread_mutex_lock(&engine->lock);
    while (!engine->stopping) {
        struct job_task *task = take(worker);
        if (task) {
            pthread_mutex_unlock(&engine->lock);
            engine->serve(worker, task);
            pthread_mutex_lock(&engine->lock);
            continue;
        }
        worker->idle = true;
        while (worker->idle && !engine->stopping)
            pthread_cond_wait(&worker->wake, &engine->lock);
        pool->waking--;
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

static bool add_worker(struct thread_pool *pool, struct engine *engine, struct device *device,
                       struct error *err)
{
    int index = pool->count;
    struct worker *worker = &pool->workers[index];
    *worker = (struct worker){
        .engine = engine,
        .device = device,
        .lane = device ? device->open_lanes[index] : NULL,
        .team = device ? 1 : team_size(engine->settings.threads, index),
        .urgent_only = index == 0,
    };
    pthread_cond_init(&worker->wake, NULL);
    bool ok = thread_start(&worker->thread, device ? device->status.info.id : "worker", work,
                           worker, err);
    pool->count += ok;
    return ok;
}

bool thread_pool_start(struct thread_pool *pool, struct engine *engine, struct device *device,
                       int count, struct error *err)
{
    int capacity = count + (device ? 0 : PAUSED_PER_CORE * engine->settings.threads + MORE_PAUSED);
    struct worker *workers = calloc((size_t)capacity, sizeof *workers);
    bool ok = workers || fail_no_memory(err);
    pthread_mutex_lock(&engine->lock);
    *pool = (struct thread_pool){workers, .capacity = capacity, .wanted = count};
    while (ok && pool->count < count)
        ok = add_worker(pool, engine, device, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

bool thread_pool_stop(struct thread_pool *pool, struct engine *engine, double until)
{
    pthread_mutex_lock(&engine->lock);
    int count = pool->count;
    for (int i = 0; i < count; i++)
        pthread_cond_signal(&pool->workers[i].wake);
    pthread_mutex_unlock(&engine->lock);
    for (int i = 0; i < count; i++)
        if (!thread_join(pool->workers[i].thread, until))
            return false;
    return true;
}
