/* A job from its acceptance to its release: the queue, turns on stored images, memory, retries. */
#include "compute/engine/state.h"

#include <stdlib.h>

static bool check_room(const struct engine *engine, bool urgent, struct error *err)
{
    const struct engine_settings *settings = &engine->shop.settings;
    /* Jobs about to get a free core are not waiting. */
    int free_cores = max_int(0, settings->threads - engine->running);
    return engine->waiting[urgent] < settings->queue + free_cores ||
           fail(err, ERR_OVERLOADED, "the queue of %d jobs is full (setting: queue)",
                settings->queue);
}

bool engine_has_room(struct engine *engine, bool high_priority, struct error *err)
{
    pthread_mutex_lock(&engine->lock);
    bool ok = check_room(engine, high_priority, err);
    pthread_mutex_unlock(&engine->lock);
    return ok;
}

static bool changes_store(const struct job *job)
{
    return job->kind != JOB_PROCESS && job->kind != JOB_VIEW;
}

/* Whether the two must take turns. A job without a name deletes the whole group. */
static bool conflict(const struct job *a, const struct job *b)
{
    return changes_store(a) && changes_store(b) && strcmp(a->group, b->group) == 0 &&
           (!*a->name || !*b->name || strcmp(a->name, b->name) == 0);
}

static void queue_light_task(struct attempt *attempt)
{
    send_to(&attempt->queued->engine->light_tasks, attempt, 0);
}

static void attach(struct attempt *attempt, struct queued_job *queued, enum phase phase)
{
    attempt->queued = queued;
    attempt->phase = phase;
    attempt->waiting_since = clock_now();
    attempt->visit.attempt = attempt;
    attempt->work.shop = &queued->engine->shop;
    attempt->work.job = queued->job;
    attempt->work.request = &queued->request;
    queued->attempt = attempt;
    queued->references++;
}

static void accept_ticket(struct engine *engine, struct queued_job *queued, struct attempt *attempt)
{
    struct job *job = queued->job;
    job->deadline.at = clock_now() + engine->shop.settings.timeout;
    if (changes_store(job))
        for (struct link *at = engine->tickets.next; at != &engine->tickets; at = at->next)
            queued->blockers += conflict(job, CONTAINER_OF(at, struct queued_job, link)->job);
    list_append(&engine->tickets, &queued->link);
    queued->number = ++engine->tickets_issued;
    engine->live_tickets++;
    engine->waiting[queued->urgent]++;
    attach(attempt, queued, PHASE_PREPARE);
    if (!queued->blockers)
        queue_light_task(attempt);
    if (engine->watchdog_dozes)
        pthread_cond_signal(&engine->watchdog_wake);
}

bool engine_submit(struct engine *engine, struct job *job, struct error *err)
{
    struct queued_job *queued = malloc(sizeof *queued);
    struct attempt *attempt = calloc(1, sizeof *attempt);
    bool ok = (queued && attempt) || fail_no_memory(err);
    if (ok) {
        *queued = (struct queued_job){
            .engine = engine, .job = job, .urgent = job->high_priority, .references = 1};
        pthread_mutex_lock(&engine->lock);
        ok = check_room(engine, queued->urgent, err);
        if (ok)
            accept_ticket(engine, queued, attempt);
        pthread_mutex_unlock(&engine->lock);
    }
    if (!ok) {
        free(queued);
        free(attempt);
    }
    return ok;
}

void queued_job_start(struct queued_job *queued)
{
    if (queued->started)
        return;
    queued->started = true;
    queued->engine->waiting[queued->urgent]--;
    queued->engine->running++;
}

void queued_job_set_urgency(struct queued_job *queued, bool urgent)
{
    queued->engine->waiting[queued->urgent]--;
    queued->engine->waiting[urgent]++;
    queued->urgent = urgent;
}

/* False if it must wait. If waiting would not help, its phase becomes the last. */
static bool try_memory(struct attempt *attempt)
{
    size_t bytes = attempt->needs.host_bytes;
    enum budget_verdict verdict = budget_take_job(&attempt->queued->engine->budget, bytes);
    if (verdict == BUDGET_TAKEN)
        attempt->reserved_bytes = bytes;
    if (verdict == BUDGET_STUCK) {
        attempt->phase = PHASE_END;
        set_error(&attempt->err, ERR_OVERLOADED,
                  "other requests hold the memory that this job needs (setting: memory)");
    }
    return verdict != BUDGET_WAIT;
}

/* Small jobs must not starve a large one by passing it. */
static bool is_next_for_memory(const struct queued_job *queued)
{
    return !queued->engine->memory.waiting || queued->urgent;
}

bool take_free_memory(struct attempt *attempt)
{
    size_t bytes = attempt->needs.host_bytes;
    if (is_next_for_memory(attempt->queued) &&
        budget_take_job(&attempt->queued->engine->budget, bytes) == BUDGET_TAKEN)
        attempt->reserved_bytes = bytes;
    return attempt->reserved_bytes;
}

bool reserve_memory(struct attempt *attempt)
{
    if (attempt->reserved_bytes || (is_next_for_memory(attempt->queued) && try_memory(attempt)))
        return true;
    queue_add(&attempt->queued->engine->memory, attempt, 0);
    return false;
}

void grant_memory(struct engine *engine)
{
    for (struct attempt *first; (first = queue_first(&engine->memory)) && try_memory(first);) {
        queue_remove(first);
        queue_light_task(first);
        /* A refusal frees a body, and then the next has its chance. */
        if (first->phase == PHASE_END)
            return;
    }
}

void return_memory(struct attempt *attempt)
{
    struct engine *engine = attempt->queued->engine;
    engine->budget.jobs -= attempt->reserved_bytes;
    attempt->reserved_bytes = 0;
    grant_memory(engine);
}

bool queued_job_retry(struct attempt *attempt)
{
    struct queued_job *queued = attempt->queued;
    if (queued->answered || attempt->superseded || !attempt->device)
        return false;
    uint32_t device = 1U << (attempt->device - queued->engine->devices);
    struct attempt *next = has_other_device(queued, device) ? calloc(1, sizeof *next) : NULL;
    if (!next)
        return false;
    queued->failed_devices |= device;
    attempt->superseded = true;
    attempt->device->status.fallbacks++;
    attach(next, queued, PHASE_PLAN);
    queue_light_task(next);
    return true;
}

bool queued_job_claim(struct queued_job *queued)
{
    if (queued->answered)
        return false;
    queued->answered = true;
    queued_job_start(queued);
    queued->engine->running--;
    return true;
}

static void pass_turn(struct queued_job *queued)
{
    struct link *end = &queued->engine->tickets;
    for (struct link *at = queued->link.next; changes_store(queued->job) && at != end;
         at = at->next) {
        struct queued_job *later = CONTAINER_OF(at, struct queued_job, link);
        if (conflict(queued->job, later->job) && --later->blockers == 0 && !later->answered) {
            later->attempt->waited_seconds = clock_now() - later->attempt->waiting_since;
            queue_light_task(later->attempt);
        }
    }
}

/* Gives up the lock, and a reference. */
static void unlock_and_release(struct queued_job *queued)
{
    struct engine *engine = queued->engine;
    bool is_last = --queued->references == 0;
    pthread_mutex_unlock(&engine->lock);
    if (!is_last)
        return;
    queued->job->release(queued->job);
    free(queued);
    pthread_mutex_lock(&engine->lock);
    if (--engine->live_tickets == 0 && engine->closing)
        pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

void queued_job_answer(struct queued_job *queued, const struct job_result *result)
{
    struct engine *engine = queued->engine;
    queued->job->answer(queued->job, result);
    /* Stops any attempt that is still at work. */
    atomic_store(&queued->job->deadline.cancelled, true);
    pthread_mutex_lock(&engine->lock);
    pass_turn(queued);
    list_remove(&queued->link);
    if (engine->closing)
        pthread_cond_broadcast(&engine->changed);
    unlock_and_release(queued);
}

void attempt_free(struct attempt *attempt)
{
    struct queued_job *queued = attempt->queued;
    work_free(&attempt->work);
    pthread_mutex_lock(&queued->engine->lock);
    if (attempt->device)
        attempt->device->decoded_bytes -= attempt->decoded_bytes;
    return_memory(attempt);
    if (queued->attempt == attempt)
        queued->attempt = NULL;
    unlock_and_release(queued);
    free(attempt);
}
