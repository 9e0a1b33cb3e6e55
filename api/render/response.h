/* An answer, ready for any HTTP library to send. A zeroed one is empty. */
#pragma once

#include "compute/base/buffer.h"

#define RESPONSE_PIECES 3
#define JSON_TYPE "application/json"

struct response {
    int status;
    struct error problem; /* ERR_NONE unless the answer is an error. */

    struct {
        const char *name, *value;
    } headers[24];
    int header_count;

    /* The body. Each piece lies in its buffer, or without one outlives the response. */
    struct bytes pieces[RESPONSE_PIECES];
    struct buffer *buffers[RESPONSE_PIECES];
    int piece_count;

    char header_text[1024];
    size_t header_text_used;
};

/* How an error is shown. */
struct problem_kind {
    int status;
    const char *code, *title;
};

/* Several errors that no client can tell apart share a kind. */
const struct problem_kind *problem_kind(enum error_code code);

/* `value` must outlive the response. */
void response_add_header(struct response *response, const char *name, const char *value);

/* For the daemon's own short values. */
void response_format_header(struct response *response, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes over the reference to `buffer`, which may be NULL. */
void response_add_piece(struct response *response, struct bytes bytes, struct buffer *buffer);

/* Takes over `body`. If that is NULL, memory ran out, and the status becomes 503. */
void response_set(struct response *response, int status, const char *media_type,
                  struct buffer *body);

/* Keeps the headers added so far. */
void response_set_problem(struct response *response, struct buffer_pool *pool,
                          const struct error *err);

size_t response_size(const struct response *response);

void response_free(struct response *response);
