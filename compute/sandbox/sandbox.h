/*
 * The worker processes in which untrusted files are parsed, and which formats go to them. A caller
 * never waits for a worker: if none is idle, one more starts. Any thread may call.
 */
#pragma once

#include "compute/codecs/codec.h"

struct child;

/* Why a worker was ended. */
enum sandbox_end {
    SANDBOX_RETIRED,   /* It was idle, old or large. */
    SANDBOX_CANCELLED, /* Its job ran out of time or memory, or lost its client. */
    SANDBOX_CRASHED,   /* It died, or broke the protocol. */
    SANDBOX_ENDS
};

struct sandbox_status {
    bool is_confined;
    int idle, busy;
    uint64_t calls, ended[SANDBOX_ENDS];
};

/* Sets of formats, as in struct codec_env. */
struct sandbox_settings {
    unsigned formats; /* Those that may be parsed only in a confined worker. */
    bool is_default;  /* Without such a worker, the daemon then parses those that it can. */
};

/* Starts a worker, and logs what follows if that fails. NULL only when out of memory. */
struct sandbox *sandbox_open(struct sandbox_settings settings, struct error *err);

/* No call may be under way. Accepts NULL. */
void sandbox_close(struct sandbox *sandbox);

/* Replaces dead workers, and ends those that have long been idle. Call it about once a second. */
void sandbox_tend(struct sandbox *sandbox);

struct sandbox_status sandbox_status(struct sandbox *sandbox);

/* The next three accept NULL, which has no workers. */

/* Whether the format's files go to a worker. */
bool sandbox_reads(const struct sandbox *sandbox, const struct codec *codec);

/* ERR_UNSUPPORTED_FORMAT, with the reason, if its files can be parsed nowhere. */
bool sandbox_check_reading(const struct sandbox *sandbox, const struct codec *codec,
                           struct error *err);

/* ERR_BAD_PARAMETER, likewise, if its encoder needs a worker and has none. */
bool sandbox_check_writing(const struct sandbox *sandbox, const struct codec *codec,
                           struct error *err);

/* A worker that is ready for a request. It goes back through one of the two below. */
struct child *sandbox_take(struct sandbox *sandbox, const struct deadline *deadline,
                           struct error *err);

void sandbox_put_back(struct sandbox *sandbox, struct child *child);

/* Returns as child_end() does. */
int sandbox_discard(struct sandbox *sandbox, struct child *child, enum sandbox_end why);
