/* What a client sent for a job. */
#pragma once

#include "api/parse/form.h"
#include "compute/base/buffer.h"
#include "compute/plan/op.h"

struct submission {
    const struct op *op; /* For POST /v1/{op}. */
    bool is_batch;
    bool has_layers;  /* A PUT or a POST on a group. */
    struct form form; /* The query's fields; those of a multipart body are added. */
    const char *content_type;
    struct buffer *body; /* May be NULL. */
    bool is_multipart;   /* Set once the body has been read as such. */
    bool input_follows;  /* The input is no part of it: the caller adds one to the request. */
    bool exact;          /* The default. */
};
