/* The open connections, and the watchdog that cuts those that stall or have gone. */
#pragma once

#include "api/http/exchange.h"
#include "server/address.h"

#define KEEP_ALIVE_SECONDS 75

enum client_state {
    CLIENT_NEW,  /* Its first request has not begun. */
    CLIENT_IDLE, /* Between two requests. */
    CLIENT_HEADERS,
    CLIENT_BODY,
    CLIENT_WAITING, /* For its job. */
    CLIENT_READING, /* Its answer. */
};

struct client {
    int fd;
    char host[ADDRESS_TEXT_SIZE];
    bool is_surplus;             /* It came past the limit: it gets no job, and one answer. */
    _Atomic uint64_t body_bytes; /* Received so far, in all its requests. */

    pthread_mutex_t lock; /* For the rest. */
    enum client_state state;
    double since;         /* When the state, or the watchdog's period in it, began. */
    uint64_t progress;    /* What had been moved by then. */
    struct exchange *job; /* While waiting. */
    bool takes_interim, is_probed, is_cut;
    int queued; /* In the socket, at the last look. */
    uint64_t queue_changes;

    struct client *previous, *next;
};

struct clients {
    struct metrics *metrics;
    int limit;
    double patience; /* The client-timeout setting. */

    pthread_mutex_t lock; /* Taken before any client's. */
    struct client *first;
    atomic_int count; /* Of those not yet cut. */
};

/* The socket stays the caller's, and must stay open until clients_remove(). */
void clients_add(struct clients *clients, struct client *client, int fd,
                 const struct sockaddr *peer);
void clients_remove(struct clients *clients, struct client *client);

void client_enter(struct client *client, enum client_state state);

/* `takes_interim`: it speaks HTTP/1.1, and so must put up with a 1xx answer. */
void client_await_job(struct client *client, struct exchange *job, bool takes_interim);

/* Leaves CLIENT_WAITING, and calls `resume` while the client cannot be removed. */
void client_end_waiting(struct client *client, void (*resume)(void *context), void *context);

/* Makes room by cutting the connection that has been unused for longest, if any has been a while.
 */
void clients_evict(struct clients *clients, double now);

enum watch {
    WATCH_SERVING,
    WATCH_DRAINING, /* Connections between requests are closed. */
    WATCH_CLOSING,  /* All are. */
};

/* One round of the watchdog. */
void clients_watch(struct clients *clients, enum watch watch, double now);
