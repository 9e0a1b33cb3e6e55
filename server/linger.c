#include "server/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "compute/base/clock.h"
#include "compute/base/util.h"

#define MAX_DROPPED_BYTES (4 * GIB)

bool linger_init(struct lingerers *linger, double seconds)
{
    *linger = (struct lingerers){.epoll_fd = epoll_create1(EPOLL_CLOEXEC), .seconds = seconds};
    pthread_mutex_init(&linger->lock, NULL);
    for (int i = 0; i < MAX_LINGERING; i++)
        linger->sockets[i].fd = -1;
    return linger->epoll_fd >= 0;
}

void linger_destroy(struct lingerers *linger)
{
    linger_expire(linger, INFINITY);
    pthread_mutex_destroy(&linger->lock);
    if (linger->epoll_fd >= 0)
        close(linger->epoll_fd);
}

void linger_add(struct lingerers *linger, int fd)
{
    shutdown(fd, SHUT_WR);
    pthread_mutex_lock(&linger->lock);
    int copy = linger->count < MAX_LINGERING ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0) {
        struct lingering *place = linger->sockets;
        while (place->fd >= 0)
            place++;
        *place = (struct lingering){copy, clock_now() + linger->seconds};
        linger->count++;
        epoll_ctl(linger->epoll_fd, EPOLL_CTL_ADD, copy,
                  &(struct epoll_event){EPOLLIN, {.ptr = place}});
    }
    pthread_mutex_unlock(&linger->lock);
}

/* Under the lock. */
static void end_lingering(struct lingerers *linger, struct lingering *place)
{
    epoll_ctl(linger->epoll_fd, EPOLL_CTL_DEL, place->fd, NULL);
    close(place->fd);
    place->fd = -1;
    linger->count--;
}

void linger_read(struct lingerers *linger)
{
    struct epoll_event events[64];
    char sink[256 * KIB]; /* With MSG_TRUNC, TCP does not even write here. */
    int count = epoll_wait(linger->epoll_fd, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        struct lingering *place = events[i].data.ptr;
        pthread_mutex_lock(&linger->lock);
        ssize_t size = recv(place->fd, sink, sizeof sink, MSG_TRUNC | MSG_DONTWAIT);
        place->dropped += size > 0 ? (size_t)size : 0;
        if (size == 0 || (size < 0 && errno != EAGAIN) || place->dropped > MAX_DROPPED_BYTES)
            end_lingering(linger, place);
        pthread_mutex_unlock(&linger->lock);
    }
}

int linger_expire(struct lingerers *linger, double now)
{
    pthread_mutex_lock(&linger->lock);
    for (int i = 0; i < MAX_LINGERING && linger->count; i++)
        if (linger->sockets[i].fd >= 0 && linger->sockets[i].until <= now)
            end_lingering(linger, &linger->sockets[i]);
    int count = linger->count;
    pthread_mutex_unlock(&linger->lock);
    return count;
}
