/* An answer, ready for any HTTP library to send. A zeroed one is empty. */
#pragma once

#include "api/render/problem.h"
#include "api/render/warnings.h"

#define JSON_TYPE "application/json"

/* Bytes of a body, which are sent from where they lie. */
struct piece {
    const uint8_t *data;
    size_t size;
    struct buffer *buffer; /* A reference to what holds them; NULL if they outlive the response. */
};

struct response {
    int status;
    struct error problem; /* ERR_NONE unless the answer is an error. */

    struct {
        const char *name, *value;
    } headers[24];
    int header_count;

    struct piece *pieces;
    int piece_count, piece_capacity;

    char warnings[WARNINGS_SIZE]; /* The value of Rasterd-Warning, or empty. */
    char header_text[1024];
    size_t header_text_used;
};

/* `value` must outlive the response. */
void response_add_header(struct response *response, const char *name, const char *value);

/* For the daemon's own short values. */
void response_format_header(struct response *response, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds Rasterd-Warning, unless the set is empty. */
void response_add_warnings(struct response *response, unsigned warnings);

/* Drops the body, and makes the status 503. */
void response_set_no_memory(struct response *response);

/* Retains `buffer`, which may be NULL. If memory runs out, it is false and the status is 503. */
bool response_add_piece(struct response *response, struct bytes bytes, struct buffer *buffer);

/* Once all the pieces are there: makes the status 200. */
void response_succeed(struct response *response, const char *media_type);

/* Takes over `body`. If that is NULL, memory ran out, and the status becomes 503. */
void response_set(struct response *response, int status, const char *media_type,
                  struct buffer *body);

/* Keeps the headers added so far. */
void response_set_problem(struct response *response, struct buffer_pool *pool,
                          const struct error *err);

size_t response_size(const struct response *response);

void response_free(struct response *response);
