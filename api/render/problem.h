/* Errors as clients see them (RFC 9457). */
#pragma once

#include "compute/base/buffer.h"

#define PROBLEM_TYPE "application/problem+json"

/* How an error is shown. */
struct problem_kind {
    int status;
    const char *code, *title;
};

/* Several errors that no client can tell apart share a kind. */
const struct problem_kind *problem_kind(enum error_code code);

/* NULL when out of memory. */
struct buffer *problem_json(const struct error *err, struct buffer_pool *pool);
