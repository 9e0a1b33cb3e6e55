#include "compute/engine/memory.h"

#include "compute/engine/thread_pool.h"

/* What a task that is being planned may hold outside the budget: enough for ordinary plans. */
#define FREE_BYTES (256 * KIB)
/* The plans that wait for memory may each hold this share of the budget. */
#define PARKED_PLAN_SHARE 256
/* A generous guess at what a body spends on a file beside its bytes. */
#define PART_HEADER_BYTES 512

static struct job_task *next_waiting(struct engine *engine, const struct job_task *task)
{
    return task_of_entry(queue_next(&engine->memory, task ? &task->entry : NULL));
}

/*
 * Large tasks may pass the first for as long as it could not start anyway. So it waits for one
 * generation of them at most; and for half its time, should slow readers keep the memory full.
 */
static bool may_delay(struct engine *engine, const struct job_task *first)
{
    if (budget_fits_but_for_passers(&engine->budget, first->wanted_bytes) ||
        clock_now() > first->job->job->deadline.at - engine->settings.timeout / 2)
        engine->unpassable = first->entry.order;
    return engine->unpassable != first->entry.order;
}

/* Replaces the task's reservation, or leaves it as it was. */
static enum budget_verdict try_reserve(struct job_task *task, size_t bytes)
{
    struct engine *engine = engine_of(task);
    struct budget *budget = &engine->budget;
    budget->overdraft = store_overdraft(engine->context.store);
    budget_count(budget, task->reservation, -1);
    budget->parked -= task->parked_bytes;

    const struct job_task *first = next_waiting(engine, NULL);
    task->entry.urgent = task->job->urgent;
    bool has_turn = !first || !queue_entry_precedes(&first->entry, &task->entry);
    enum budget_verdict verdict = has_turn ? budget_take_job(budget, bytes) : BUDGET_WAIT;
    struct reservation taken = {bytes};
    if (verdict != BUDGET_TAKEN)
        taken = has_turn
                    ? budget_pass(budget, bytes, 0, false)
                    : budget_pass(budget, bytes, first->wanted_bytes, may_delay(engine, first));
    if (!taken.bytes) {
        budget_count(budget, task->reservation, 1);
        budget->parked += task->parked_bytes;
        return verdict;
    }
    task->reservation = taken;
    task->quota.granted = bytes;
    task->wanted_bytes = task->parked_bytes = 0;
    return BUDGET_TAKEN;
}

bool memory_could_fit(struct job_task *task, size_t bytes, struct error *err)
{
    const struct queued_job *job = task->job;
    const struct budget *budget = &job->engine->budget;
    if (!budget_could_fit(budget, job->body_bytes + bytes, err))
        return false;
    if (budget_could_fit(budget, job->body_bytes + job->batch.parked_bytes + bytes, err))
        return true;
    error_add_context(err, "with the batch's answers so far");
    task->fails_job = true;
    return false;
}

bool memory_reserve(struct job_task *task, size_t bytes, struct error *err)
{
    if (bytes <= task->reservation.bytes)
        return true;
    if (!memory_could_fit(task, bytes, err))
        return false;
    if (try_reserve(task, bytes) == BUDGET_TAKEN)
        return true;
    task->wanted_bytes = bytes;
    return fail_no_memory(err);
}

/* A few more than there are cores, so that none of them is idle between two tasks. */
static bool fills_cores(const struct engine *engine, const struct backlog *backlog)
{
    return backlog->admitted >= engine->cores.limit + engine->cores.limit / 4;
}

static void admit(struct job_task *task)
{
    task->is_admitted = true;
    task->backlog->admitted++;
}

bool memory_admit(struct job_task *task, size_t bytes, struct error *err)
{
    struct engine *engine = engine_of(task);
    int class = task->placement.core_class;
    /* Tasks that hardly need a core may be waiting for a GPU, which takes many at once. */
    if (task->is_admitted || task->job->urgent || class <= core_class(SLICE_SECONDS, false))
        return memory_reserve(task, bytes, err);
    task->backlog = &engine->backlogs[class];
    bool is_scarce =
        engine->budget.jobs - task->reservation.bytes + bytes > engine->budget.limit / 4;
    if (task->backlog->queue.waiting || (is_scarce && fills_cores(engine, task->backlog))) {
        task->wanted_bytes = bytes;
        return fail_no_memory(err);
    }
    admit(task);
    return memory_reserve(task, bytes, err);
}

static bool extend(struct quota *quota, size_t total, struct error *err)
{
    struct job_task *task = CONTAINER_OF(quota, struct job_task, quota);
    struct engine *engine = engine_of(task);
    pthread_mutex_lock(&engine->lock);
    /* A stalled task has been relieved of its reservation, and takes no new one. */
    bool ok = task->superseded ? fail(err, ERR_CANCELLED, "the job has gone elsewhere")
                               : memory_reserve(task, round_up(total, FREE_BYTES), err);
    /* It will begin again, so it asks for enough to get well past this point. */
    if (task->wanted_bytes)
        task->wanted_bytes =
            max_size(task->wanted_bytes, min_size(2 * total, engine->budget.limit / 2));
    size_t used = budget_used(&engine->budget);
    pthread_mutex_unlock(&engine->lock);
    memory_trim_pool(engine, used);
    return ok;
}

void memory_init_quota(struct job_task *task)
{
    task->quota = (struct quota){.granted = FREE_BYTES, .extend = extend};
}

bool memory_park_plan(struct job_task *task)
{
    struct budget *budget = &engine_of(task)->budget;
    size_t bytes = task->quota.used;
    if (bytes > budget->limit / PARKED_PLAN_SHARE || budget_used(budget) + bytes > budget->limit)
        return false;
    budget->parked += task->parked_bytes = bytes;
    return true;
}

static void give_back(struct job_task *task)
{
    budget_count(&engine_of(task)->budget, task->reservation, -1);
    task->reservation = (struct reservation){0};
}

void memory_wait(struct job_task *task)
{
    give_back(task);
    const double *seconds = task->placement.expected;
    bool is_held_back = task->backlog && !task->is_admitted;
    task_enqueue(task, is_held_back ? &task->backlog->queue : &engine_of(task)->memory,
                 seconds[COST_DECODE] + seconds[COST_RUN] + seconds[COST_ENCODE]);
    memory_grant(engine_of(task));
}

void memory_release(struct job_task *task)
{
    give_back(task);
    if (task->is_admitted)
        task->backlog->admitted--;
    task->is_admitted = false;
    task->backlog = NULL;
    engine_of(task)->budget.parked -= task->parked_bytes;
    task->parked_bytes = 0;
    memory_grant(engine_of(task));
}

/* What else the task's job holds: the other tasks' plans, and the form around its inputs. */
static size_t held_beside(const struct job_task *task)
{
    size_t bytes = (size_t)task->job->request.input_count * PART_HEADER_BYTES;
    for (struct link *at = task->job->tasks.next; at != &task->job->tasks; at = at->next)
        bytes += CONTAINER_OF(at, struct job_task, link)->parked_bytes;
    return bytes - task->parked_bytes;
}

void memory_grant(struct engine *engine)
{
    for (struct backlog *backlog = engine->backlogs; backlog < engine->backlogs + CORE_CLASSES;
         backlog++) {
        while (backlog->queue.waiting && !fills_cores(engine, backlog)) {
            struct job_task *task = task_of_entry(queue_next(&backlog->queue, NULL));
            task_dequeue(task);
            admit(task);
            task_enqueue(task, &engine->memory, 0);
        }
    }
    bool is_stuck = false;
    for (struct job_task *task = next_waiting(engine, NULL), *next; task; task = next) {
        next = next_waiting(engine, task);
        enum budget_verdict verdict = try_reserve(task, task->wanted_bytes);
        is_stuck = verdict == BUDGET_STUCK || (is_stuck && verdict != BUDGET_TAKEN);
        if (verdict == BUDGET_TAKEN) {
            task_dequeue(task);
            send_to_any_worker(task);
        }
    }
    /* A refusal frees a body, and then the next has its chance. */
    if (is_stuck && !engine->ending_jobs) {
        struct job_task *first = next_waiting(engine, NULL);
        /* Where a batch's own answers and plans fill the memory, no retry would help. */
        if (memory_could_fit(first, first->wanted_bytes + held_beside(first), &first->err))
            set_error(&first->err, ERR_OVERLOADED,
                      "other requests hold the memory that this job needs (setting: memory)");
        task_dismiss(first);
    }
}

void memory_trim_pool(struct engine *engine, size_t used)
{
    /* The pool never keeps more than half of the budget idle. */
    size_t limit = engine->settings.memory;
    if (used > limit / 2)
        buffer_pool_trim(engine->context.pool, limit - min_size(used, limit));
}
