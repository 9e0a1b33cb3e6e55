#include "compute/engine/queued_job.h"

#include <stdlib.h>

#include "compute/engine/memory.h"
#include "compute/engine/placement.h"
#include "compute/engine/storing.h"
#include "compute/engine/thread_pool.h"

static int free_places(const struct engine *engine, bool urgent)
{
    /* Jobs about to get a free core are not waiting. */
    int free_cores = max_int(0, engine->settings.threads - engine->running);
    return engine->settings.queue + free_cores - engine->waiting[urgent];
}

bool jobs_have_room(const struct engine *engine, bool urgent, struct error *err)
{
    return free_places(engine, urgent) > 0 ||
           fail(err, ERR_OVERLOADED, "the queue of %d jobs is full (setting: queue)",
                engine->settings.queue);
}

static bool changes_store(const struct job_target *target)
{
    return target->kind != JOB_PROCESS && target->kind != JOB_VIEW && target->kind != JOB_LIST;
}

/* Whether the two must take turns. A job without a name changes the whole group. */
static bool conflict(const struct job_target *a, const struct job_target *b)
{
    return changes_store(a) && changes_store(b) && strcmp(a->group, b->group) == 0 &&
           (!*a->name || !*b->name || strcmp(a->name, b->name) == 0);
}

static struct queued_job *job_at(struct link *link)
{
    return CONTAINER_OF(link, struct queued_job, link);
}

static int count_blockers(struct engine *engine, const struct job_target *target)
{
    int count = 0;
    for (struct link *at = engine->jobs.next; changes_store(target) && at != &engine->jobs;
         at = at->next)
        count += conflict(target, &job_at(at)->job->target);
    return count;
}

struct job_task *job_add_task(struct queued_job *job, int input, enum phase phase)
{
    struct job_task *task = calloc(1, sizeof *task);
    if (!task)
        return NULL;
    task->job = job;
    task->input = input;
    task->phase = phase;
    task->entry.order = ++job->engine->tasks_issued;
    task->call.task = task;
    memory_init_quota(task);
    list_append(&job->tasks, &task->link);
    job->references++;
    job->engine->live_tasks++;
    return task;
}

struct job_task *job_first_task(const struct queued_job *job)
{
    return CONTAINER_OF(job->tasks.next, struct job_task, link);
}

bool job_accept(struct engine *engine, struct job *submitted, struct error *err)
{
    bool urgent = submitted->high_priority;
    if (!jobs_have_room(engine, urgent, err))
        return false;
    /* One image may have as many places as it leaves free, so half of them at most. */
    int blockers = count_blockers(engine, &submitted->target);
    if (blockers > free_places(engine, urgent))
        return fail(err, ERR_OVERLOADED,
                    "%d changes of this image wait already, which is its share of the queue "
                    "(setting: queue)",
                    blockers);
    struct queued_job *job = malloc(sizeof *job);
    if (!job)
        return fail_no_memory(err);
    *job = (struct queued_job){.engine = engine,
                               .job = submitted,
                               .urgent = urgent,
                               .blockers = blockers,
                               .references = 1};
    list_init(&job->tasks);
    struct job_task *task = job_add_task(job, 0, PHASE_PREPARE);
    if (!task) {
        free(job);
        return fail_no_memory(err);
    }
    submitted->deadline.at = clock_now() + engine->settings.timeout;
    list_append(&engine->jobs, &job->link);
    engine->live_jobs++;
    engine->waiting[urgent]++;
    if (blockers)
        task_enqueue(task, &engine->turns, 0);
    else
        send_to_any_worker(task);
    if (engine->watchdog_sleeps)
        pthread_cond_signal(&engine->watchdog_wake);
    return true;
}

void job_set_urgency(struct queued_job *job, bool urgent)
{
    job->engine->waiting[job->urgent]--;
    job->engine->waiting[urgent]++;
    job->urgent = urgent;
}

bool job_retry(struct job_task *task)
{
    if (task->job->answered || task->superseded || !task->device)
        return false;
    uint32_t device = 1U << (task->device - engine_of(task)->devices);
    /* Without its stack, a batch begins again. */
    bool is_download = task->downloaded;
    struct job_task *next =
        placement_has_other_device(task, device)
            ? job_add_task(task->job, task->input, is_download ? PHASE_SHARE : PHASE_PLAN)
            : NULL;
    if (!next)
        return false;
    next->entry.order = task->entry.order;
    next->failed_devices = task->failed_devices | device;
    task->superseded = true;
    task->device->status.fallbacks++;
    send_to_any_worker(next);
    return true;
}

bool job_claim(struct queued_job *job)
{
    if (job->answered)
        return false;
    job->answered = true;
    job->engine->ending_jobs++;
    job_mark_started(job);
    return true;
}

void job_end_task(struct job_task *task)
{
    struct queued_job *job = task->job;
    list_remove(&task->link);
    job->engine->live_tasks--;
    job->engine->running -= list_is_empty(&job->tasks);
}

static void pass_turn(struct queued_job *job)
{
    struct engine *engine = job->engine;
    const struct job_target *target = &job->job->target;
    for (struct link *at = job->link.next; changes_store(target) && at != &engine->jobs;
         at = at->next) {
        struct queued_job *later = job_at(at);
        if (conflict(target, &later->job->target) && --later->blockers == 0 && !later->answered) {
            task_dequeue(job_first_task(later));
            send_to_any_worker(job_first_task(later));
        }
    }
}

/* Gives up the lock, and a reference. */
static void unlock_and_release(struct queued_job *job)
{
    struct engine *engine = job->engine;
    bool is_last = --job->references == 0;
    pthread_mutex_unlock(&engine->lock);
    if (!is_last)
        return;
    struct batch *batch = &job->batch;
    for (int i = 0; batch->results && i < job->request.input_count; i++)
        input_result_release(&batch->results[i], job->request.output_count);
    free(batch->results);
    stack_free(batch->stack);
    images_free(&batch->shared);
    job_end_lease(job);
    job->job->release(job->job);

    pthread_mutex_lock(&engine->lock);
    engine->budget.parked -= batch->parked_bytes;
    engine->ending_jobs--;
    memory_grant(engine);
    if (--engine->live_jobs == 0 && engine->closing)
        pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    free(job);
}

void job_answer(struct queued_job *job, const struct job_result *result)
{
    struct engine *engine = job->engine;
    job->job->answer(job->job, result);
    /* Stops any task that is still at work. */
    atomic_store(&job->job->deadline.cancelled, true);
    pthread_mutex_lock(&engine->lock);
    for (struct link *at = job->tasks.next; at != &job->tasks; at = at->next)
        task_dismiss(CONTAINER_OF(at, struct job_task, link));
    pass_turn(job);
    list_remove(&job->link);
    if (engine->closing)
        pthread_cond_broadcast(&engine->changed);
    unlock_and_release(job);
}

void job_free_task(struct job_task *task)
{
    work_free(task->work);
    for (int i = 0; task->downloaded && i < task->job->request.input_count; i++)
        buffer_release(task->downloaded[i].buffer);
    free(task->downloaded);
    pthread_mutex_lock(&engine_of(task)->lock);
    if (task->device)
        task->device->decoded_bytes -= task->decoded_bytes;
    memory_release(task);
    unlock_and_release(task->job);
    free(task);
}
