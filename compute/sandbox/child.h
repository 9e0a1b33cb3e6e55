/* One worker process, as the daemon holds it. One thread at a time. */
#pragma once

#include <sys/types.h>

#include "compute/base/list.h"
#include "compute/sandbox/protocol.h"

struct child {
    pid_t pid;
    int socket;
    struct worker_greeting greeting; /* Zeroed until child_await_greeting(). */
    int most_threads;                /* That it has been given: their stacks stay mapped. */
    bool is_gone;                    /* It has closed its socket. */

    /* The pool's. */
    struct link link;
    double idle_since;
    int calls;
};

/* Does not wait for the program to load. It dies with the calling thread. */
struct child *child_start(const char *program, struct error *err);

/* Returns at once if it has been heard already. */
bool child_await_greeting(struct child *child, const struct deadline *deadline, struct error *err);

/* Whether one that has no request is still there, and has sent nothing unasked. */
bool child_is_sound(const struct child *child);

/* From now on it can map `bytes` more than it had at its start, and stacks for those threads. */
bool child_limit_memory(struct child *child, size_t bytes, int threads, struct error *err);

/* Never waits. At most two descriptors go with the bytes. */
bool child_send(struct child *child, const void *data, size_t size, const int *fds, int fd_count,
                struct error *err);

bool child_receive(struct child *child, void *data, size_t size, const struct deadline *deadline,
                   struct error *err);

/* Whether this thread is inside child_receive(), so that a worker computes on its behalf. */
bool child_is_awaited(void);

/* Stops or continues that worker, if there is one, as its job gives up its core or regains it. */
void child_pause_awaited(bool pauses);

/* Kills it, frees it, and returns its status as waitpid() gives it. */
int child_end(struct child *child);
