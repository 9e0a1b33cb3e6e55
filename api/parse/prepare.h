/* From a request's query and body to the job that it asks for. */
#pragma once

#include "api/parse/form.h"
#include "api/parse/options.h"
#include "compute/engine/job.h"

struct submission {
    const struct op *op; /* For POST /v1/{op}. */
    struct form form;    /* The query's fields; those of a multipart body are added. */
    const char *content_type;
    struct buffer *body; /* May be NULL. */
    bool exact;          /* The default. */
};

/* Reads the job's kind and may set its group and priority. The request points into the body. */
bool prepare_request(struct parser *parser, struct submission *submission, struct job *job,
                     struct job_request *request, struct error *err);
