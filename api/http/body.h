/*
 * A request's body as it arrives, counted against the memory budget.
 *
 * With a Content-Length, the whole buffer is taken at once, so that no byte is copied twice. That
 * trusts the client, and all such trust together is limited by api.body_credit. Once it is used up,
 * buffers grow with what has come, so clients that claim much and send little hold little.
 */
#pragma once

#include "api/api.h"
#include "api/http/request_headers.h"

/* A zeroed one is empty. */
struct body {
    struct buffer *buffer; /* NULL until the first byte. */
    size_t length;         /* As claimed. */
    size_t room;           /* What the buffer may hold. */
    size_t reserved;       /* From the engine. */
    size_t credit;
};

/* Refuses what is already known not to fit. */
bool body_expect(struct body *body, struct api *api, size_t length, struct error *err);

bool body_append(struct body *body, struct api *api, struct bytes bytes, struct error *err);

void body_complete(struct body *body, struct api *api);

/* Counts memory that parsing the request takes, until body_free(). */
bool body_reserve(struct body *body, struct api *api, size_t bytes, struct error *err);

/* Leaves it empty. */
void body_free(struct body *body, struct api *api);
