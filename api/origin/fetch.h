/*
 * Getting one file from a source. A fetch is no job: it holds no core and no place in the queue.
 * Its bytes count as a body's do, and each source has a share of them and of the connections, so
 * that a stalled one leaves the others room.
 */
#pragma once

#include <time.h>

#include "api/origin/source.h"
#include "compute/base/histogram.h"
#include "compute/base/list.h"
#include "compute/engine/engine.h"

#define VALIDATOR_SIZE 128

/* A validator is text that changes with the file. Its first letter says what follows. */
enum validator_kind {
    VALIDATOR_STATUS = 's',   /* A file's size and time. */
    VALIDATOR_ETAG = 'e',     /* The origin's ETag. */
    VALIDATOR_DATE = 'd',     /* The origin's Last-Modified. */
    VALIDATOR_CHECKSUM = 'c', /* Of the bytes, where the origin gives neither. */
};

struct fetch {
    /* Set before it starts. */
    struct location location;
    size_t max_size;
    char known_validator[VALIDATOR_SIZE]; /* Of the version that the client has, or empty. */
    time_t known_at;                      /* When the client got its version, or 0. */
    const atomic_bool *cancelled;
    struct arena *arena; /* The fetch's alone, until it is done. */
    /* Exactly once, on one of the fetcher's threads. */
    void (*done)(struct fetch *fetch);

    /* What came of it. */
    struct error err;
    char validator[VALIDATOR_SIZE];
    time_t modified;     /* 0 if it is not known. */
    struct buffer *file; /* NULL if it is empty, and perhaps if fetch_is_known(). */

    /* Private. */
    struct source_account *account;
    struct link link;
    double started, due;
    size_t reserved;
    int connections;
};

enum fetch_result {
    FETCH_OK,
    FETCH_UNCHANGED,
    FETCH_NOT_FOUND,
    FETCH_FAILED,
    FETCH_TIMEOUT,
    FETCH_TOO_LARGE,
    FETCH_OVERLOADED,
    FETCH_CANCELLED,
    FETCH_RESULTS
};

struct source_status {
    uint64_t results[FETCH_RESULTS], bytes, connections;
    struct histogram seconds;
    int pending;       /* Fetches that have begun and are not done. */
    size_t held_bytes; /* By its files, until their jobs end. */
};

/* One source's limits, and what it has used of them. Any thread may call. */
struct source_account {
    struct engine *engine;
    double timeout;
    int max_pending;
    size_t share; /* Once its files hold this much, further ones wait. */
    pthread_mutex_t lock;
    struct source_status status;
};

/* After a refusal, `done` is not called. */
bool fetch_begin(struct fetch *fetch, struct source_account *account, struct error *err);

/* Each of these three sets the fetch's error when it is false. */
bool fetch_may_go_on(struct fetch *fetch, double now);
bool fetch_check_size(struct fetch *fetch, size_t size);
/* Gives `file` that capacity. After ERR_OVERLOADED, an empty fetch may try again. */
bool fetch_make_room(struct fetch *fetch, size_t capacity);

/* Whether the client has the version that was found. */
bool fetch_is_known(const struct fetch *fetch);

/* Counts it, and calls `done`. */
void fetch_finish(struct fetch *fetch);

/* Gives the file back. Accepts a fetch that never began, and a second call. */
void fetch_release(struct fetch *fetch);
