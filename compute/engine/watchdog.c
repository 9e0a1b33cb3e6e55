#include "compute/engine/watchdog.h"

#include "compute/engine/faults.h"
#include "compute/engine/queued_job.h"

#define WATCH_SECONDS 0.01
#define SLEEP_SECONDS 1.0

/* A job's `answer` must not meet its `prepare`, which is brief and looks at the clock next. */
static bool is_being_prepared(const struct queued_job *job)
{
    const struct job_task *task = job_first_task(job);
    return task->phase == PHASE_PREPARE && !task->entry.queue;
}

/* Claims a job whose deadline has passed or that was cancelled; NULL if there is none. */
static struct queued_job *claim_stopped(struct engine *engine, struct job_result *result)
{
    for (struct link *at = engine->jobs.next; at != &engine->jobs; at = at->next) {
        struct queued_job *job = CONTAINER_OF(at, struct queued_job, link);
        if (job->answered || is_being_prepared(job) ||
            deadline_check(&job->job->deadline, &result->err))
            continue;
        const struct device *device =
            CONTAINER_OF(job->tasks.previous, struct job_task, link)->device;
        result->executor = device ? device->status.info.executor : NULL;
        result->device = device ? device->status.info.id : NULL;
        job_claim(job);
        return job;
    }
    return NULL;
}

void *watchdog_run(void *argument)
{
    struct engine *engine = argument;
    uint64_t issued = 0;
    pthread_mutex_lock(&engine->lock);
    while (!engine->stopping) {
        struct job_result result = {0};
        struct queued_job *job = claim_stopped(engine, &result);
        if (job) {
            pthread_mutex_unlock(&engine->lock);
            job_answer(job, &result);
            pthread_mutex_lock(&engine->lock);
            continue;
        }
        double now = clock_now();
        for (int i = 0; i < COUNT_OF(engine->discoveries); i++)
            discovery_watch(&engine->discoveries[i], now);
        for (int i = 1; i < engine->device_count; i++)
            device_watch(&engine->devices[i], now);
        engine->watchdog_sleeps = list_is_empty(&engine->jobs) && issued == engine->tasks_issued;
        issued = engine->tasks_issued;
        clock_wait_until(&engine->watchdog_wake, &engine->lock,
                         now + (engine->watchdog_sleeps ? SLEEP_SECONDS : WATCH_SECONDS));
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}
