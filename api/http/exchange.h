/*
 * One request and its answer, apart from any HTTP library. The server calls, from one thread:
 *
 *   exchange_new, exchange_add_header..., exchange_begin, exchange_receive..., exchange_submit,
 *   exchange_respond, exchange_end
 *
 * Once a step has given false the answer is there, and the steps before exchange_respond are left
 * out. exchange_end may come at any point but while a job is out.
 */
#pragma once

#include "api/api.h"
#include "api/http/request_headers.h"

/* `target` is the path and query as sent. NULL when out of memory. */
struct exchange *exchange_new(struct api *api, const char *target, const char *client);

void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* What the headers say of the body. */
struct upload {
    size_t length;   /* Or UNKNOWN_LENGTH. */
    bool is_awaited; /* The client sends it only when told to go on. */
};

/* Whether a job is to follow. If `busy` is not NULL, that refuses any job. */
bool exchange_begin(struct exchange *exchange, const char *method, const struct error *busy,
                    struct upload *upload);

bool exchange_receive(struct exchange *exchange, struct bytes bytes);

/* Calls `wake` exactly once, from any thread and perhaps at once, when the answer is there. */
void exchange_submit(struct exchange *exchange, void (*wake)(void *context), void *context);

/* Stops a job that is out, since its client has gone. Any thread may call. */
void exchange_cancel(struct exchange *exchange);

/* In place of a step: makes the error the answer, unless there is one. */
void exchange_refuse(struct exchange *exchange, const struct error *err);

/* The answer, which is logged and counted now. It lasts as long as the exchange. */
const struct response *exchange_respond(struct exchange *exchange);

/* Gives up the reference from exchange_new(), logging a request that got no answer. */
void exchange_end(struct exchange *exchange);

/* Further references, for sending. Any thread may call. */
struct exchange *exchange_retain(struct exchange *exchange);
void exchange_release(struct exchange *exchange);
