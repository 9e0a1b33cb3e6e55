/* A connection to a daemon, which posts files to /v1/process. One thread at a time. */
#pragma once

#include <stdatomic.h>

#include "client/flags.h"

struct daemon_address {
    const char *url;    /* Without a route. */
    const char *socket; /* A unix socket's path, or NULL. */
    bool is_direct;     /* The proxy variables of the environment do not apply. */
    const char *token;  /* May be NULL. */
};

/* Its texts last until the connection's next call. */
struct reply {
    int status;                        /* 0 if none came. */
    bool is_unreachable;               /* No connection could be made. */
    double retry_after;                /* In seconds, or 0. */
    const char *media_type, *warnings; /* Each may be NULL. */
    struct span body;
    char problem[512]; /* Why the status is not 200. */
};

struct connection;

/* Both must outlive it. A call ends within a second once `stopping` is set. */
struct connection *connection_open(const struct daemon_address *address,
                                   const struct batch_flags *flags, const atomic_bool *stopping,
                                   struct error *err);

/* Without a path, it sends only the options and the file parts. */
void connection_post(struct connection *connection, const char *path, struct reply *reply);

/* Accepts NULL. */
void connection_close(struct connection *connection);
