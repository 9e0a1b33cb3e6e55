/* Time, and the deadline that long work checks between its pieces. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "compute/base/error.h"

/* Seconds on CLOCK_MONOTONIC. */
double clock_now(void);

/* The CPU time that the calling thread has taken. */
double clock_thread_seconds(void);

/* Like pthread_cond_wait(), but false once clock_now() has reached `at`. */
bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double at);

struct deadline {
    double at;             /* By clock_now(). */
    atomic_bool cancelled; /* Any thread may set it. */
};

/*
 * Has each deadline_check() on this thread call `checkpoint` first. It may pause the thread, or
 * return false to cancel the work.
 */
void deadline_set_checkpoint(bool (*checkpoint)(void *context, double now), void *context);

/* False, with ERR_TIMEOUT or ERR_CANCELLED, once the work should stop. NULL never ends. */
bool deadline_check(const struct deadline *deadline, struct error *err);
