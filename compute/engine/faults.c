#include "compute/engine/faults.h"

#include <math.h>
#include <stdio.h>

#include "compute/base/log.h"
#include "compute/engine/memory.h"
#include "compute/engine/queued_job.h"
#include "compute/engine/selftest.h"
#include "compute/engine/thread_pool.h"

#define FAILURES_BEFORE_TEST 3
/* A device that keeps failing jobs goes, even if it passes the test. */
#define FAILURES_BEFORE_RETIRING 30
/* Leaves time for a driver that compiles a kernel at its first use. */
#define LEAST_HANG_SECONDS 10.0
#define HANGS "it hangs: a call to its driver has not returned"

bool is_device_error(enum error_code code)
{
    return code == ERR_DEVICE || code == ERR_DEVICE_MEMORY || code == ERR_DEVICE_LOST;
}

static double hang_seconds(const struct engine *engine)
{
    return fmax(LEAST_HANG_SECONDS, 2 * engine->settings.timeout);
}

void driver_call_begin(struct device *device, struct driver_call *call, double seconds)
{
    double now = clock_now(), timeout = device->engine->settings.timeout;
    /* Overdue early enough that the job can still end elsewhere. */
    call->overdue_at = now + fmax(fmin(1 + 10 * seconds, timeout / 3), 3 * seconds);
    call->hung_at = now + hang_seconds(device->engine) + 10 * seconds;
    call->overdue = false;
    list_append(&device->calls, &call->link);
}

void driver_call_end(struct device *device, struct driver_call *call)
{
    list_remove(&call->link);
    device->overdue_count -= call->overdue;
}

void device_retire(struct device *device, const char *why)
{
    struct device_status *status = &device->status;
    if (status->state != DEVICE_READY && status->state != DEVICE_STARTING)
        return;
    status->state = status->state == DEVICE_READY ? DEVICE_LOST : DEVICE_FAILED;
    snprintf(status->why, sizeof status->why, "%s", why);
    log_error("%s is out of service: %s", status->info.id, why);
    pthread_cond_broadcast(&device->engine->changed);
}

/* Jobs may fail through no fault of the device, so the known-answer test decides. */
static void test_again(struct worker *worker)
{
    struct engine *engine = worker->engine;
    struct driver_call call = {0};
    struct error err;
    struct gpu_runner runner = gpu_runner(engine->context.pool, worker->lane);
    driver_call_begin(worker->device, &call, 0);
    pthread_mutex_unlock(&engine->lock);
    bool ok = selftest_check(&runner.runner, &err);
    pthread_mutex_lock(&engine->lock);
    driver_call_end(worker->device, &call);
    if (!ok && (err.code == ERR_DEVICE || err.code == ERR_DEVICE_LOST))
        device_retire(worker->device, err.detail);
}

void device_recover(struct worker *worker)
{
    struct engine *engine = worker->engine;
    struct device *device = worker->device;
    log_warning("a job failed on a device: %s", worker->fault.detail);
    if (worker->fault.code == ERR_DEVICE_MEMORY) {
        mirrors_trim(&engine->context.home.mirrors, device->gpu, 0);
        gpu_memory_trim(device->gpu, 0);
    }
    pthread_mutex_lock(&engine->lock);
    if (worker->fault.code == ERR_DEVICE && device->status.state == DEVICE_READY) {
        if (++device->failures_in_a_row >= FAILURES_BEFORE_RETIRING)
            device_retire(device, worker->fault.detail);
        else if (device->failures_in_a_row % FAILURES_BEFORE_TEST == 0)
            test_again(worker);
    }
    pthread_mutex_unlock(&engine->lock);
    worker->fault.code = ERR_NONE;
}

static void watch_call(struct device *device, struct driver_call *call, double now)
{
    if (!call->overdue && (now >= call->overdue_at || device->status.state == DEVICE_LOST)) {
        call->overdue = true;
        device->overdue_count++;
        /* It may never end, and its memory must not keep out the task that takes its place. */
        if (call->task && job_retry(call->task))
            memory_release(call->task);
    }
    if (now >= call->hung_at) {
        device_retire(device, HANGS);
        if (call->task)
            memory_release(call->task);
    }
}

void device_watch(struct device *device, double now)
{
    for (struct link *at = device->calls.next; at != &device->calls; at = at->next)
        watch_call(device, CONTAINER_OF(at, struct driver_call, link), now);

    bool lost = device->status.state != DEVICE_READY;
    if (!lost && !device->overdue_count)
        return;
    for (struct queue_entry *at = queue_next(&device->lanes, NULL), *next; at; at = next) {
        next = queue_next(&device->lanes, at);
        struct job_task *task = task_of_entry(at);
        if (job_retry(task) || lost) {
            set_error(&task->err, ERR_EXECUTOR_UNAVAILABLE, "%s is not available: %s",
                      device->status.info.id, device->status.why);
            task_dismiss(task);
        }
    }
}

void discovery_watch(struct discovery *discovery, double now)
{
    if (!discovery->pending || now < discovery->started + hang_seconds(discovery->engine))
        return;
    discovery->pending = false;
    set_error(&discovery->why_none, ERR_EXECUTOR_UNAVAILABLE, HANGS);
    log_error("%s has no device: %s", discovery->backend->executor, HANGS);
    pthread_cond_broadcast(&discovery->engine->changed);
}
