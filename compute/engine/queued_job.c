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

static void send_errand(struct attempt *attempt)
{
    send_to(&attempt->ticket->engine->errands, attempt, 0);
}

static void attach(struct attempt *attempt, struct ticket *ticket, enum phase phase)
{
    attempt->ticket = ticket;
    attempt->phase = phase;
    attempt->waiting_since = clock_now();
    attempt->visit.attempt = attempt;
    attempt->work.shop = &ticket->engine->shop;
    attempt->work.job = ticket->job;
    attempt->work.request = &ticket->request;
    ticket->attempt = attempt;
    ticket->references++;
}

static void accept_ticket(struct engine *engine, struct ticket *ticket, struct attempt *attempt)
{
    struct job *job = ticket->job;
    job->deadline.at = clock_now() + engine->shop.settings.timeout;
    if (changes_store(job))
        for (struct link *at = engine->tickets.next; at != &engine->tickets; at = at->next)
            ticket->blockers += conflict(job, CONTAINER_OF(at, struct ticket, link)->job);
    list_append(&engine->tickets, &ticket->link);
    ticket->number = ++engine->tickets_issued;
    engine->live_tickets++;
    engine->waiting[ticket->urgent]++;
    attach(attempt, ticket, PHASE_PREPARE);
    if (!ticket->blockers)
        send_errand(attempt);
    if (engine->watchdog_dozes)
        pthread_cond_signal(&engine->watchdog_wake);
}

bool engine_submit(struct engine *engine, struct job *job, struct error *err)
{
    struct ticket *ticket = malloc(sizeof *ticket);
    struct attempt *attempt = calloc(1, sizeof *attempt);
    bool ok = (ticket && attempt) || fail_no_memory(err);
    if (ok) {
        *ticket = (struct ticket){
            .engine = engine, .job = job, .urgent = job->high_priority, .references = 1};
        pthread_mutex_lock(&engine->lock);
        ok = check_room(engine, ticket->urgent, err);
        if (ok)
            accept_ticket(engine, ticket, attempt);
        pthread_mutex_unlock(&engine->lock);
    }
    if (!ok) {
        free(ticket);
        free(attempt);
    }
    return ok;
}

void ticket_start(struct ticket *ticket)
{
    if (ticket->started)
        return;
    ticket->started = true;
    ticket->engine->waiting[ticket->urgent]--;
    ticket->engine->running++;
}

void ticket_set_urgency(struct ticket *ticket, bool urgent)
{
    ticket->engine->waiting[ticket->urgent]--;
    ticket->engine->waiting[urgent]++;
    ticket->urgent = urgent;
}

/* False if it must wait. If waiting would not help, its phase becomes the last. */
static bool try_memory(struct attempt *attempt)
{
    size_t bytes = attempt->needs.host_bytes;
    enum budget_verdict verdict = budget_take_job(&attempt->ticket->engine->budget, bytes);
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
static bool is_next_for_memory(const struct ticket *ticket)
{
    return !ticket->engine->memory.waiting || ticket->urgent;
}

bool take_free_memory(struct attempt *attempt)
{
    size_t bytes = attempt->needs.host_bytes;
    if (is_next_for_memory(attempt->ticket) &&
        budget_take_job(&attempt->ticket->engine->budget, bytes) == BUDGET_TAKEN)
        attempt->reserved_bytes = bytes;
    return attempt->reserved_bytes;
}

bool reserve_memory(struct attempt *attempt)
{
    if (attempt->reserved_bytes || (is_next_for_memory(attempt->ticket) && try_memory(attempt)))
        return true;
    station_enqueue(&attempt->ticket->engine->memory, attempt, 0);
    return false;
}

void grant_memory(struct engine *engine)
{
    for (struct attempt *first; (first = station_first(&engine->memory)) && try_memory(first);) {
        station_dequeue(first);
        send_errand(first);
        /* A refusal frees a body, and then the next has its chance. */
        if (first->phase == PHASE_END)
            return;
    }
}

void return_memory(struct attempt *attempt)
{
    struct engine *engine = attempt->ticket->engine;
    engine->budget.jobs -= attempt->reserved_bytes;
    attempt->reserved_bytes = 0;
    grant_memory(engine);
}

bool ticket_retry(struct attempt *attempt)
{
    struct ticket *ticket = attempt->ticket;
    if (ticket->answered || attempt->superseded || !attempt->device)
        return false;
    uint32_t device = 1U << (attempt->device - ticket->engine->devices);
    struct attempt *next = has_other_device(ticket, device) ? calloc(1, sizeof *next) : NULL;
    if (!next)
        return false;
    ticket->failed_devices |= device;
    attempt->superseded = true;
    attempt->device->status.fallbacks++;
    attach(next, ticket, PHASE_PLAN);
    send_errand(next);
    return true;
}

bool ticket_claim(struct ticket *ticket)
{
    if (ticket->answered)
        return false;
    ticket->answered = true;
    ticket_start(ticket);
    ticket->engine->running--;
    return true;
}

static void pass_turn(struct ticket *ticket)
{
    struct link *end = &ticket->engine->tickets;
    for (struct link *at = ticket->link.next; changes_store(ticket->job) && at != end;
         at = at->next) {
        struct ticket *later = CONTAINER_OF(at, struct ticket, link);
        if (conflict(ticket->job, later->job) && --later->blockers == 0 && !later->answered) {
            later->attempt->waited_seconds = clock_now() - later->attempt->waiting_since;
            send_errand(later->attempt);
        }
    }
}

/* Gives up the lock, and a reference. */
static void unlock_and_release(struct ticket *ticket)
{
    struct engine *engine = ticket->engine;
    bool is_last = --ticket->references == 0;
    pthread_mutex_unlock(&engine->lock);
    if (!is_last)
        return;
    ticket->job->release(ticket->job);
    free(ticket);
    pthread_mutex_lock(&engine->lock);
    if (--engine->live_tickets == 0 && engine->closing)
        pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

void ticket_answer(struct ticket *ticket, const struct job_result *result)
{
    struct engine *engine = ticket->engine;
    ticket->job->answer(ticket->job, result);
    /* Stops any attempt that is still at work. */
    atomic_store(&ticket->job->deadline.cancelled, true);
    pthread_mutex_lock(&engine->lock);
    pass_turn(ticket);
    list_remove(&ticket->link);
    if (engine->closing)
        pthread_cond_broadcast(&engine->changed);
    unlock_and_release(ticket);
}

void attempt_free(struct attempt *attempt)
{
    struct ticket *ticket = attempt->ticket;
    work_free(&attempt->work);
    pthread_mutex_lock(&ticket->engine->lock);
    if (attempt->device)
        attempt->device->decoded_bytes -= attempt->decoded_bytes;
    return_memory(attempt);
    if (ticket->attempt == attempt)
        ticket->attempt = NULL;
    unlock_and_release(ticket);
    free(attempt);
}
