/* The parameters that belong to a request rather than to an operation. */
#pragma once

#include "api/parse/arguments.h"
#include "compute/job/request.h"

#define ASKS_OPERATION (1U << 5) /* Beside the bits of enum job_kind: POST /v1/{op}. */
#define MAX_FORMATS 32

struct options {
    struct span ops, view, executor, format, input_shape, group, from; /* NULL text if not given. */
    int input_type, quality, priority;
    bool lossless, exact;
    struct color background;
    int width, height, type;
    struct color color;
};

enum priority { PRIORITY_NORMAL, PRIORITY_HIGH };

struct option {
    struct param param;
    unsigned takers;     /* Bit k: requests of enum job_kind k take it; or ASKS_OPERATION. */
    bool is_text;        /* Its field is a span, and `param.kind` means nothing. */
    const char *pattern; /* Of such text, for OpenAPI; may be NULL. */
    const char *example;
};

/* A NULL name ends the table. */
extern const struct option request_options[];

/* `taker` is one bit. NULL if it has no option of that name. */
const struct option *option_find(unsigned taker, struct span name);

void options_offer(unsigned taker, struct nearest *nearest);

bool options_preset(struct parser *parser, struct options *options, struct error *err);

bool option_set(struct parser *parser, const struct option *option, struct span text,
                struct options *options, struct error *err);

/* Fills in what says how to run the job, and how to read and write its pixels. */
bool options_apply(const struct options *options, struct arena *arena, struct job_request *request,
                   struct error *err);

/* The formats that can be written, ended by NULL. */
void list_written_formats(const char *names[MAX_FORMATS]);

/* An executor's name, or a device id such as "cuda:1", in any letter case. */
bool is_executor_or_device(struct span text);
