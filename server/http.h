/* HTTP through libmicrohttpd. Its threads only move bytes between sockets and exchanges. */
#pragma once

#include "server/clients.h"
#include "server/linger.h"

/* Past the limit, this many more connections are let in, so that probes are still answered. */
#define SURPLUS_CONNECTIONS 64

struct http {
    struct api *api;
    struct clients clients;
    struct lingerers lingerers;
    atomic_bool takes_no_jobs; /* But for the first of each connection already accepted. */
    atomic_int arriving;       /* Accepted, but not yet seen by an HTTP thread. */
    struct MHD_Daemon *daemon;
};

struct http_settings {
    int threads, max_connections;
    double client_timeout;
};

bool http_start(struct http *http, struct api *api, struct http_settings settings,
                struct error *err);

/* Takes over an accepted socket. For one thread. */
void http_adopt(struct http *http, int fd, const struct address *peer);

/* No client may be waiting for a job. */
void http_stop(struct http *http);
