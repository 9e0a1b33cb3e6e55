#include "api/render/response.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

void response_add_warnings(struct response *response, unsigned warnings)
{
    if (!warnings)
        return;
    list_warnings(warnings, response->warnings);
    response_add_header(response, "Rasterd-Warning", response->warnings);
}

void response_set_no_memory(struct response *response)
{
    response_free(response);
    (void)fail_no_memory(&response->problem);
    response->status = problem_kind(response->problem.code)->status;
}

static bool make_room(struct response *response)
{
    if (response->piece_count < response->piece_capacity)
        return true;
    int capacity = 2 * response->piece_capacity + 4;
    struct piece *pieces = realloc(response->pieces, (size_t)capacity * sizeof *pieces);
    if (!pieces)
        return false;
    response->pieces = pieces;
    response->piece_capacity = capacity;
    return true;
}

bool response_add_piece(struct response *response, struct bytes bytes, struct buffer *buffer)
{
    /* Neighbours in one buffer are one piece, and few pieces are sent without a copy. */
    if (response->piece_count) {
        struct piece *last = &response->pieces[response->piece_count - 1];
        if (last->buffer == buffer && last->data + last->size == bytes.data) {
            last->size += bytes.size;
            return true;
        }
    }
    if (!make_room(response)) {
        response_set_no_memory(response);
        return false;
    }
    response->pieces[response->piece_count++] =
        (struct piece){bytes.data, bytes.size, buffer_retain(buffer)};
    return true;
}

void response_succeed(struct response *response, const char *media_type)
{
    response->status = 200;
    response_add_header(response, "Content-Type", media_type);
}

void response_set(struct response *response, int status, const char *media_type,
                  struct buffer *body)
{
    if (!body) {
        response_set_no_memory(response);
    } else if (response_add_piece(response, buffer_bytes(body), body)) {
        response->status = status;
        response_add_header(response, "Content-Type", media_type);
    }
    buffer_release(body);
}

void response_set_problem(struct response *response, struct buffer_pool *pool,
                          const struct error *err)
{
    response->problem = *err;
    if (err->code == ERR_OVERLOADED || err->code == ERR_DRAINING)
        response_add_header(response, "Retry-After", "1");
    if (err->code == ERR_UNAUTHORIZED)
        response_add_header(response, "WWW-Authenticate", "Bearer realm=\"rasterd\"");
    response_set(response, problem_kind(err->code)->status, PROBLEM_TYPE, problem_json(err, pool));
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
        buffer_release(response->pieces[i].buffer);
    free(response->pieces);
    response->pieces = NULL;
    response->piece_count = response->piece_capacity = 0;
}
