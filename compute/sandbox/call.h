/* The use of one worker for one file, from taking the worker to giving it back. One thread at a
 * time. */
#pragma once

#include "compute/sandbox/protocol.h"

struct sandbox_call {
    struct sandbox *sandbox;
    const struct codec *codec;
    size_t memory; /* What the worker may map for the call, its memfds included. */

    struct child *child; /* Taken by the first request, and NULL again once it has been ended. */
    bool holds_output; /* It may still reach pixels that it has sent, so it serves no more calls. */
    struct worker_reply reply;          /* The last one, checked. */
    struct buffer *parts[WORKER_PARTS]; /* That reply's; NULL where they are empty. */
};

/* A request with what `env` says. Its padding is zero. */
void call_prepare(const struct sandbox_call *call, const struct codec_env *env,
                  enum worker_task task, struct worker_request *request);

/* Sends the request, lends the memfds that are not NULL, and waits for the worker to finish. */
bool call_exchange(struct sandbox_call *call, const struct codec_env *env,
                   struct worker_request *request, const struct buffer *input,
                   const struct buffer *output, struct error *err);

/* Ends a worker whose answer was wrong, says so, and returns false. */
bool call_reject(struct sandbox_call *call, struct error *err);

/* Releases the parts and the worker. */
void call_finish(struct sandbox_call *call);
