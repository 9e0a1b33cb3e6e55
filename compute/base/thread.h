/* Named threads that may never come back from a driver. */
#pragma once

#include <pthread.h>

#include "compute/base/error.h"

/* `name` has at most 15 characters. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *err);

/* False, and the thread is left to itself, if it has not ended when clock_now() reaches `until`. */
bool thread_join(pthread_t thread, double until);
