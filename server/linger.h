/*
 * Sockets that have been answered while their client is still sending. Closing one would reset it,
 * and most clients would lose the answer; so what they send is read and dropped for a while.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_LINGERING 256

struct lingerers {
    int epoll_fd; /* Readable when linger_read() has work. */
    double seconds;
    pthread_mutex_t lock;
    struct lingering {
        int fd; /* -1 in a free place. */
        double until;
        size_t dropped;
    } sockets[MAX_LINGERING];
    int count;
};

bool linger_init(struct lingerers *linger, double seconds);
void linger_destroy(struct lingerers *linger);

/* Ends the sending side, and keeps a duplicate of `fd`. Any thread may call. */
void linger_add(struct lingerers *linger, int fd);

/* These two are for one thread. The second returns how many sockets are left. */
void linger_read(struct lingerers *linger);
int linger_expire(struct lingerers *linger, double now);
