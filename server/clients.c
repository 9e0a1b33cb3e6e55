#include "server/clients.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "compute/base/log.h"

/* A body or an answer must move this fast, over each period of client-timeout. */
#define LEAST_BYTES_A_SECOND 4096
/* A connection that has been quiet for less is likely to have a request on its way. */
#define QUIET_SECONDS 0.5
#define UNKNOWN_PROGRESS UINT64_MAX
#define QUIETLY DROP_REASONS

void clients_add(struct clients *clients, struct client *client, int fd,
                 const struct sockaddr *peer)
{
    *client = (struct client){.fd = fd, .since = clock_now()};
    address_host(peer, client->host);
    pthread_mutex_init(&client->lock, NULL);
    pthread_mutex_lock(&clients->lock);
    client->is_surplus = atomic_fetch_add(&clients->count, 1) >= clients->limit;
    client->next = clients->first;
    if (client->next)
        client->next->previous = client;
    clients->first = client;
    atomic_fetch_add(&clients->metrics->connections, 1);
    pthread_mutex_unlock(&clients->lock);
}

void clients_remove(struct clients *clients, struct client *client)
{
    pthread_mutex_lock(&clients->lock);
    pthread_mutex_lock(&client->lock);
    *(client->previous ? &client->previous->next : &clients->first) = client->next;
    if (client->next)
        client->next->previous = client->previous;
    if (!client->is_cut)
        atomic_fetch_sub(&clients->count, 1);
    atomic_fetch_sub(&clients->metrics->connections, 1);
    pthread_mutex_unlock(&client->lock);
    pthread_mutex_unlock(&clients->lock);
    pthread_mutex_destroy(&client->lock);
}

static void set_state(struct client *client, enum client_state state, struct exchange *job)
{
    client->state = state;
    client->since = clock_now();
    client->progress = state == CLIENT_BODY ? atomic_load(&client->body_bytes) : UNKNOWN_PROGRESS;
    client->job = job;
}

void client_enter(struct client *client, enum client_state state)
{
    pthread_mutex_lock(&client->lock);
    set_state(client, state, NULL);
    pthread_mutex_unlock(&client->lock);
}

void client_await_job(struct client *client, struct exchange *job, bool takes_interim)
{
    pthread_mutex_lock(&client->lock);
    set_state(client, CLIENT_WAITING, job);
    client->takes_interim = takes_interim;
    client->is_probed = false;
    /* The HTTP thread may have had the whole request when the client was cut off. */
    if (client->is_cut)
        exchange_cancel(job);
    pthread_mutex_unlock(&client->lock);
}

void client_end_waiting(struct client *client, void (*resume)(void *context), void *context)
{
    pthread_mutex_lock(&client->lock);
    set_state(client, CLIENT_READING, NULL);
    resume(context);
    pthread_mutex_unlock(&client->lock);
}

/* The HTTP thread sees the socket end, and does the closing. */
static void cut(struct clients *clients, struct client *client, enum drop_reason reason)
{
    if (client->is_cut)
        return;
    client->is_cut = true;
    atomic_fetch_sub(&clients->count, 1);
    if (reason != QUIETLY)
        atomic_fetch_add(&clients->metrics->drops[reason], 1);
    if (client->job)
        exchange_cancel(client->job);
    if (reason == DROP_SLOW_READER) {
        log_info("cut off %s, which stopped reading its answer", client->host);
        /* Or the kernel would keep the unsent bytes, and go on trying. */
        setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    }
    shutdown(client->fd, SHUT_RDWR);
}

static bool has_unread_bytes(const struct client *client)
{
    int count = 0;
    return ioctl(client->fd, FIONREAD, &count) == 0 && count > 0;
}

static bool is_unused(const struct client *client, double now)
{
    return (client->state == CLIENT_NEW || client->state == CLIENT_IDLE) && !client->is_cut &&
           now - client->since >= QUIET_SECONDS;
}

void clients_evict(struct clients *clients, double now)
{
    struct client *oldest = NULL;
    double oldest_since = now;
    pthread_mutex_lock(&clients->lock);
    for (struct client *client = clients->first; client; client = client->next) {
        pthread_mutex_lock(&client->lock);
        if (is_unused(client, now) && client->since < oldest_since) {
            oldest = client;
            oldest_since = client->since;
        }
        pthread_mutex_unlock(&client->lock);
    }
    if (oldest) {
        pthread_mutex_lock(&oldest->lock);
        if (is_unused(oldest, now) && !has_unread_bytes(oldest))
            cut(clients, oldest, DROP_LIMIT);
        pthread_mutex_unlock(&oldest->lock);
    }
    pthread_mutex_unlock(&clients->lock);
}

static int poll_end(const struct client *client)
{
    struct pollfd events = {client->fd, POLLRDHUP};
    return poll(&events, 1, 0) > 0 ? events.revents : 0;
}

/*
 * A client that has gone looks like one that has only finished sending, until something is sent to
 * it: then the first answers with a reset. An interim response is something that both can be sent.
 */
static bool has_gone(struct client *client)
{
    static const char interim[] = "HTTP/1.1 100 Continue\r\n\r\n";
    int events = poll_end(client);
    if (events == POLLRDHUP && client->takes_interim && !client->is_probed) {
        client->is_probed = true;
        ssize_t sent = send(client->fd, interim, strlen(interim), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0 && (size_t)sent < strlen(interim))
            return true;
        events = poll_end(client);
    }
    return events & (POLLHUP | POLLERR);
}

/* Grows as the client reads. TCP counts that; of a unix socket, only the queue's length shows. */
static uint64_t reading_progress(struct client *client)
{
    struct tcp_info info = {0};
    getsockopt(client->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    int queued = 0;
    ioctl(client->fd, TIOCOUTQ, &queued);
    client->queue_changes += (uint64_t)abs(queued - client->queued);
    client->queued = queued;
    return info.tcpi_bytes_acked + client->queue_changes;
}

static bool is_too_slow(const struct clients *clients, struct client *client, uint64_t progress,
                        double now)
{
    double period = now - client->since;
    if (client->progress != UNKNOWN_PROGRESS) {
        if (period < clients->patience)
            return false;
        if ((double)(progress - client->progress) < LEAST_BYTES_A_SECOND * period)
            return true;
    }
    client->since = now;
    client->progress = progress;
    return false;
}

/* libmicrohttpd misses an end that comes together with the last bytes. This makes it look again. */
static void point_out_end(const struct client *client)
{
    if (poll_end(client) & POLLRDHUP)
        shutdown(client->fd, SHUT_RD);
}

static void watch_client(struct clients *clients, struct client *client, enum watch watch,
                         double now)
{
    double age = now - client->since;
    bool is_done = watch == WATCH_DRAINING && is_unused(client, now) && !has_unread_bytes(client);
    if (watch == WATCH_CLOSING || is_done) {
        cut(clients, client, QUIETLY);
        return;
    }
    if (client->state == CLIENT_HEADERS || client->state == CLIENT_BODY)
        point_out_end(client);
    switch (client->state) {
    case CLIENT_IDLE:
        if (age > KEEP_ALIVE_SECONDS)
            cut(clients, client, QUIETLY);
        break;
    case CLIENT_NEW:
    case CLIENT_HEADERS:
        if (age > clients->patience)
            cut(clients, client, DROP_SLOW_REQUEST);
        break;
    case CLIENT_BODY:
        if (is_too_slow(clients, client, atomic_load(&client->body_bytes), now))
            cut(clients, client, DROP_SLOW_REQUEST);
        break;
    case CLIENT_WAITING:
        if (has_gone(client))
            cut(clients, client, DROP_GONE);
        break;
    case CLIENT_READING:
        if (is_too_slow(clients, client, reading_progress(client), now))
            cut(clients, client, DROP_SLOW_READER);
        break;
    }
}

void clients_watch(struct clients *clients, enum watch watch, double now)
{
    pthread_mutex_lock(&clients->lock);
    for (struct client *client = clients->first; client; client = client->next) {
        pthread_mutex_lock(&client->lock);
        if (!client->is_cut)
            watch_client(clients, client, watch, now);
        pthread_mutex_unlock(&client->lock);
    }
    pthread_mutex_unlock(&clients->lock);
}
