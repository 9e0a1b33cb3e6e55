/* From what a client wrote to checked values, by a table of parameters and nothing else. */
#pragma once

#include "api/parse/span.h"
#include "compute/base/arena.h"
#include "compute/ops/ops.h"

/* A file that came with the request. */
struct named_file {
    const char *name;
    struct bytes bytes;
    bool is_brush, is_image; /* What the chain takes it for; set by the parser. */
};

/* One request's parsing. Only `arena` and `max_ops` must be set. */
struct parser {
    struct arena *arena; /* Holds all results; they do not point into the text. */
    int max_ops;
    const struct brushes *brushes;
    struct named_file *files;
    int file_count;
    /* Asked before memory is taken for a long list. */
    bool (*reserve)(struct parser *parser, size_t bytes, struct error *err);

    int op_count, group_depth;
};

/* Both count a large size against the request's memory. */
bool parser_reserve(struct parser *parser, size_t bytes, struct error *err);
void *parser_allocate(struct parser *parser, size_t bytes, struct error *err);

/* A value as written: plain text, or a JSON list or object that has been checked. */
struct term {
    struct span text;
    bool is_json;
};

/* Text that starts with a bracket is JSON. */
bool term_of_text(struct span text, struct term *term, struct error *err);

/* From a value inside checked JSON. Strings, numbers and words all become plain text. */
bool term_of_json(struct parser *parser, struct span json, struct term *term, struct error *err);

/* The arguments of one call or record while they are gathered. */
struct arguments {
    const struct param *params; /* At most 64; may be NULL. */
    void *values;
    uint64_t given; /* Bit i stands for params[i]. */
};

/* Gives every field its preset, or what stands for none. `values` starts zeroed. */
bool arguments_preset(struct parser *parser, struct arguments *arguments, struct error *err);

/* In any letter case; NULL if there is none. */
const struct param *param_find(const struct param *params, struct span name);

/* Fails, naming the nearest of `params` and of the names that `nearest` was offered before. */
bool fail_unknown_param(const struct param *params, struct nearest nearest, struct error *err);

/* Both refuse unknown names and repeats. A JSON null leaves the field as it is. */
bool arguments_set_text(struct parser *parser, struct arguments *arguments, struct span name,
                        struct span text, struct error *err);
bool arguments_set_json(struct parser *parser, struct arguments *arguments, struct span name,
                        struct span json, struct error *err);

/* That none is missing. */
bool arguments_check(const struct arguments *arguments, struct error *err);

/* Reads one value into a field of the kind's type. */
bool param_read(struct parser *parser, const struct param *param, struct term term, void *field,
                struct error *err);

static inline bool param_is_list(const struct param *param)
{
    return param->kind == PARAM_NUMBERS || param->kind == PARAM_RECORDS;
}

static inline bool param_is_required(const struct param *param)
{
    return !param->preset && !param->optional;
}
