#include "compute/base/thread.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "compute/base/clock.h"

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *err)
{
    int code = pthread_create(thread, NULL, run, argument);
    if (code)
        return fail(err, ERR_INTERNAL, "cannot start a thread: %s", strerrordesc_np(code));
    pthread_setname_np(*thread, name);
    return true;
}

bool thread_join(pthread_t thread, double until)
{
    /* By the wall clock, since ThreadSanitizer does not know pthread_clockjoin_np(). */
    struct timespec limit = {.tv_sec = time(NULL) + 1 + (time_t)fmax(1, until - clock_now())};
    if (pthread_timedjoin_np(thread, NULL, &limit) == 0)
        return true;
    pthread_detach(thread);
    return false;
}
