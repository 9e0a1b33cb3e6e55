#include "api/http/request_headers.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_VALUE_BYTES (8 * KIB)
#define MAX_JOINED_BYTES KIB

static const struct {
    const char *name;
    size_t offset;
} headers[] = {
    {"Host", offsetof(struct head, host)},
    {"Origin", offsetof(struct head, origin)},
    {"Authorization", offsetof(struct head, authorization)},
    {"X-Request-Id", offsetof(struct head, request_id)},
    {"Content-Type", offsetof(struct head, content_type)},
    {"Content-Length", offsetof(struct head, content_length)},
    {"Content-Encoding", offsetof(struct head, content_encoding)},
    {"Transfer-Encoding", offsetof(struct head, transfer_encoding)},
    {"Expect", offsetof(struct head, expect)},
    {"If-Match", offsetof(struct head, if_match)},
    {"If-None-Match", offsetof(struct head, if_none_match)},
    {"Access-Control-Request-Method", offsetof(struct head, preflight_method)},
    {"Access-Control-Request-Headers", offsetof(struct head, preflight_headers)},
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

bool head_add(struct head *head, const char *name, const char *value, struct arena *arena,
              struct error *err)
{
    struct span given = span_of(name);
    if (span_trim(given).length != given.length)
        return fail(err, ERR_BAD_REQUEST, "the header name \"%.*s\" has a space", SHOWN(given));
    for (int i = 0; i < COUNT_OF(headers); i++)
        if (span_is(given, headers[i].name))
            return join((const char **)((char *)head + headers[i].offset), headers[i].name,
                        span_trim(span_of(value)), arena, err);
    return true;
}

bool head_body_length(const struct head *head, size_t *length, struct error *err)
{
    const char *text = head->content_length;
    *length = UNKNOWN_LENGTH;
    if (head->transfer_encoding && text)
        return fail(err, ERR_BAD_REQUEST, "send Content-Length or Transfer-Encoding, not both");
    if (head->transfer_encoding)
        return span_is(span_of(head->transfer_encoding), "chunked") ||
               fail(err, ERR_BAD_REQUEST, "Transfer-Encoding must be chunked, not \"%.60s\"",
                    head->transfer_encoding);
    if (text && (!*text || text[strspn(text, "0123456789")]))
        return fail(err, ERR_BAD_REQUEST, "Content-Length must be one number, not \"%.60s\"", text);
    *length = text ? min_size(strtoull(text, NULL, 10), UNKNOWN_LENGTH - 1) : 0;
    return true;
}
