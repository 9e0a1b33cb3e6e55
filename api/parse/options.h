/* The parameters that belong to a request rather than to an operation. */
#pragma once

#include "api/parse/arguments.h"
#include "compute/job/request.h"

/* What takes options, beside the bits of enum job_kind. */
#define ASKS_OPERATION (1U << 5) /* POST /v1/{op}. */
#define ASKS_BATCH (1U << 6)
#define ASKS_OUTPUT (1U << 7) /* An object in `outputs`. */
#define ASKS_LAYERS (1U << 8) /* A PUT or a POST on a group. */

#define MAX_FORMATS 32

/* Bit i stands for request_options[i]. */
typedef uint64_t option_set;

struct options {
    option_set given;
    /* The text of each is NULL if it was not given. */
    struct span ops, outputs, view, executor, format, input_shape, group, from;
    struct encode_options encode;
    struct color background;
    struct read_options read;
    int input_type, priority, archive, metadata, frames;
    bool exact, stack, progressive, alpha;
    bool chooses_loss; /* `quality` or `lossless` was given, here or for the whole request. */
    int width, height, type;
    struct color color;
};

enum priority { PRIORITY_NORMAL, PRIORITY_HIGH };
enum frames { FRAMES_FIRST, FRAMES_ALL };
enum archive { ARCHIVE_NONE, ARCHIVE_ZIP };

struct option {
    struct param param;
    unsigned takers;     /* Bit k: requests of enum job_kind k take it; or the ASKS bits. */
    bool is_text;        /* Its field is a span, and `param.kind` means nothing. */
    const char *pattern; /* Of such text, for OpenAPI; may be NULL. */
    const char *example;
    const char *routes; /* The takers in words, for the error on another route; may be NULL. */
    /* For an option that shapes an image: whether it has an effect on one written like this. */
    bool (*affects)(const struct codec *format, const struct encode_options *encode);
};

/* A NULL name ends the table. */
extern const struct option request_options[];

static inline option_set option_bit(const struct option *option)
{
    return (option_set)1 << (option - request_options);
}

/* `taker` is one bit. NULL if it has no option of that name. */
const struct option *option_find(unsigned taker, struct span name);

void options_offer(unsigned taker, struct nearest *nearest);

bool options_preset(struct parser *parser, struct options *options, struct error *err);

/* Reads a value that the client gave, and refuses a second one. */
bool option_give(struct parser *parser, const struct option *option, struct span text,
                 struct options *options, struct error *err);

/* Fills in what says how to run the job, and how to read its pixels. */
bool options_apply(const struct options *options, struct arena *arena, struct job_request *request,
                   struct error *err);

/* Fills in what says how to write an output. */
bool options_apply_to_output(const struct options *options, struct arena *arena,
                             struct job_output *output, struct error *err);

/* The options that have no effect on an answer in `format`, which is NULL if it is no image. */
option_set options_without_effect(const struct codec *format, const struct encode_options *encode);

/* The formats that can be written and "auto", ended by NULL. */
void list_written_formats(const char *names[MAX_FORMATS]);

/* An executor's name, or a device id such as "cuda:1", in any letter case. */
bool is_executor_or_device(struct span text);
