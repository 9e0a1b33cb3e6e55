#include "api/http/request_headers.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_VALUE_BYTES (8 * KIB)
#define MAX_JOINED_BYTES KIB

static const struct {
    const char *name;
    size_t offset;
} wanted[] = {
    {"Host", offsetof(struct request_headers, host)},
    {"Origin", offsetof(struct request_headers, origin)},
    {"Authorization", offsetof(struct request_headers, authorization)},
    {"X-Request-Id", offsetof(struct request_headers, request_id)},
    {"Content-Type", offsetof(struct request_headers, content_type)},
    {"Content-Length", offsetof(struct request_headers, content_length)},
    {"Content-Encoding", offsetof(struct request_headers, content_encoding)},
    {"Transfer-Encoding", offsetof(struct request_headers, transfer_encoding)},
    {"Expect", offsetof(struct request_headers, expect)},
    {"If-Modified-Since", offsetof(struct request_headers, if_modified_since)},
    {"If-Match", offsetof(struct request_headers, if_match)},
    {"If-None-Match", offsetof(struct request_headers, if_none_match)},
    {"Accept", offsetof(struct request_headers, accept)},
    {"Access-Control-Request-Method", offsetof(struct request_headers, preflight_method)},
    {"Access-Control-Request-Headers", offsetof(struct request_headers, preflight_headers)},
};

static bool join(const char **field, const char *name, struct span value, struct arena *arena,
                 struct error *err)
{
    size_t had = *field ? strlen(*field) + 2 : 0;
    if (had + value.length > (*field ? MAX_JOINED_BYTES : MAX_VALUE_BYTES))
        return fail(err, ERR_BAD_REQUEST, "the %s header is too long", name);
    char *text = arena_alloc(arena, had + value.length + 1);
    if (!text)
        return fail_no_memory(err);
    if (*field)
        snprintf(text, had + 1, "%s, ", *field);
    memcpy(text + had, value.text, value.length);
    *field = text;
    return true;
}

bool request_headers_add(struct request_headers *headers, const char *name, const char *value,
                         struct arena *arena, struct error *err)
{
    struct span given = span_of(name);
    if (span_trim(given).length != given.length)
        return fail(err, ERR_BAD_REQUEST, "the header name \"%.*s\" has a space", SHOWN(given));
    for (int i = 0; i < COUNT_OF(wanted); i++)
        if (span_is(given, wanted[i].name))
            return join((const char **)((char *)headers + wanted[i].offset), wanted[i].name,
                        span_trim(span_of(value)), arena, err);
    return true;
}

bool request_headers_body_length(const struct request_headers *headers, size_t *length,
                                 struct error *err)
{
    const char *text = headers->content_length;
    *length = UNKNOWN_LENGTH;
    if (headers->transfer_encoding && text)
        return fail(err, ERR_BAD_REQUEST, "send Content-Length or Transfer-Encoding, not both");
    if (headers->transfer_encoding)
        return span_is(span_of(headers->transfer_encoding), "chunked") ||
               fail(err, ERR_BAD_REQUEST, "Transfer-Encoding must be chunked, not \"%.60s\"",
                    headers->transfer_encoding);
    if (text && (!*text || text[strspn(text, "0123456789")]))
        return fail(err, ERR_BAD_REQUEST, "Content-Length must be one number, not \"%.60s\"", text);
    *length = text ? min_size(strtoull(text, NULL, 10), UNKNOWN_LENGTH - 1) : 0;
    return true;
}
