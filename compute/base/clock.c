#include "compute/base/clock.h"

#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double clock_thread_seconds(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double at)
{
    struct timespec until = {.tv_sec = (time_t)at};
    until.tv_nsec = (long)((at - (double)until.tv_sec) * 1e9);
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}

static _Thread_local struct {
    bool (*call)(void *context, double now);
    void *context;
} thread_checkpoint;

void deadline_set_checkpoint(bool (*checkpoint)(void *context, double now), void *context)
{
    thread_checkpoint.call = checkpoint;
    thread_checkpoint.context = context;
}

bool deadline_check(const struct deadline *deadline, struct error *err)
{
    if (!deadline)
        return true;
    double now = clock_now();
    bool goes_on =
        !thread_checkpoint.call || thread_checkpoint.call(thread_checkpoint.context, now);
    if (!goes_on || atomic_load_explicit(&deadline->cancelled, memory_order_relaxed))
        return fail(err, ERR_CANCELLED, "the job was cancelled");
    if (now >= deadline->at)
        return fail(err, ERR_TIMEOUT, "the job did not end within its deadline (setting: timeout)");
    return true;
}
