#include "api/render/response.h"

#include <stdarg.h>
#include <stdio.h>

#include "api/render/document.h"

static const struct problem_kind kinds[ERR_COUNT] = {
    [ERR_BAD_REQUEST] = {400, "bad_request", "Bad request"},
    [ERR_BAD_PARAMETER] = {400, "bad_parameter", "Bad parameter"},
    [ERR_UNKNOWN_OPERATION] = {400, "unknown_operation", "Unknown operation"},
    [ERR_UNAUTHORIZED] = {401, "unauthorized", "A valid token is needed"},
    [ERR_ORIGIN_NOT_ALLOWED] = {403, "origin_not_allowed", "Origin not allowed"},
    [ERR_NOT_FOUND] = {404, "not_found", "Not found"},
    [ERR_METHOD_NOT_ALLOWED] = {405, "method_not_allowed", "Method not allowed"},
    [ERR_STROKE_CONFLICT] = {409, "stroke_conflict", "The piece does not continue the open stroke"},
    [ERR_REVISION_MISMATCH] = {412, "revision_mismatch", "The image has another revision"},
    [ERR_TOO_LARGE] = {413, "too_large", "Too large"},
    [ERR_UNSUPPORTED_FORMAT] = {415, "unsupported_format", "Unsupported format"},
    [ERR_DAMAGED_IMAGE] = {422, "damaged_image", "Damaged image"},
    [ERR_OVERLOADED] = {503, "overloaded", "Overloaded"},
    [ERR_DRAINING] = {503, "draining", "Shutting down"},
    [ERR_EXECUTOR_UNAVAILABLE] = {503, "executor_unavailable", "Executor unavailable"},
    [ERR_TIMEOUT] = {504, "timeout", "Timed out"},
    [ERR_STORE_FULL] = {507, "store_full", "The store is full"},
    /* Only the log and the metrics see this one. */
    [ERR_CANCELLED] = {499, "client_gone", "The client has gone"},
    [ERR_INTERNAL] = {500, "internal_error", "Internal error"},
};

const struct problem_kind *problem_kind(enum error_code code)
{
    if (code == ERR_DEVICE || code == ERR_DEVICE_LOST || code == ERR_DEVICE_MEMORY)
        code = ERR_EXECUTOR_UNAVAILABLE;
    return &kinds[kinds[code].status ? code : ERR_INTERNAL];
}

void response_add_header(struct response *response, const char *name, const char *value)
{
    if (response->header_count == COUNT_OF(response->headers))
        return;
    response->headers[response->header_count].name = name;
    response->headers[response->header_count++].value = value;
}

void response_format_header(struct response *response, const char *name, const char *format, ...)
{
    char *value = response->header_text + response->header_text_used;
    size_t room = sizeof response->header_text - response->header_text_used;
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(value, room, format, args) + 1;
    va_end(args);
    if (size > room)
        return;
    response->header_text_used += size;
    response_add_header(response, name, value);
}

void response_add_piece(struct response *response, struct bytes bytes, struct buffer *buffer)
{
    response->pieces[response->piece_count] = bytes;
    response->buffers[response->piece_count++] = buffer;
}

void response_set(struct response *response, int status, const char *media_type,
                  struct buffer *body)
{
    if (!body) {
        (void)fail_no_memory(&response->problem);
        response->status = problem_kind(response->problem.code)->status;
        return;
    }
    response->status = status;
    response_add_header(response, "Content-Type", media_type);
    response_add_piece(response, buffer_bytes(body), body);
}

void response_set_problem(struct response *response, struct buffer_pool *pool,
                          const struct error *err)
{
    const struct problem_kind *kind = problem_kind(err->code);
    response->problem = *err;
    if (err->code == ERR_OVERLOADED || err->code == ERR_DRAINING)
        response_add_header(response, "Retry-After", "1");
    if (err->code == ERR_UNAUTHORIZED)
        response_add_header(response, "WWW-Authenticate", "Bearer realm=\"rasterd\"");
    json_t *problem = json_pack("{si ss ss so}", "status", kind->status, "code", kind->code,
                                "title", kind->title, "detail", document_text(err->detail));
    response_set(response, kind->status, "application/problem+json", document_dump(problem, pool));
}

size_t response_size(const struct response *response)
{
    size_t size = 0;
    for (int i = 0; i < response->piece_count; i++)
        size += response->pieces[i].size;
    return size;
}

void response_free(struct response *response)
{
    for (int i = 0; i < response->piece_count; i++)
        buffer_release(response->buffers[i]);
    response->piece_count = 0;
}
