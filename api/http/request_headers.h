/* The request headers that matter. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/error.h"

#define UNKNOWN_LENGTH SIZE_MAX

/* Each is NULL if it was not sent. Repeats are joined with commas. */
struct request_headers {
    const char *host, *origin, *authorization, *request_id, *if_modified_since;
    const char *content_type, *content_length, *content_encoding, *transfer_encoding, *expect;
    const char *if_match, *if_none_match, *accept;
    const char *preflight_method, *preflight_headers;
};

/* Copies the value into `arena` if the header matters. */
bool request_headers_add(struct request_headers *headers, const char *name, const char *value,
                         struct arena *arena, struct error *err);

/* UNKNOWN_LENGTH for a chunked body. Fails where a proxy could read another length. */
bool request_headers_body_length(const struct request_headers *headers, size_t *length,
                                 struct error *err);
