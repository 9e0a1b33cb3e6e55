/* From what a client wrote to checked values, by a table of parameters and nothing else. */
#pragma once

#include "api/parse/nearest.h"
#include "api/parse/parser.h"
#include "compute/plan/op.h"

/* A value as written: plain text, or a JSON list or object that has been checked. */
struct term {
    struct span text;
    bool is_json;
};

/* Text that starts with a bracket is JSON. */
bool term_of_text(struct span text, struct term *term, struct error *err);

/* From a value inside checked JSON. Strings, numbers and words all become plain text. */
bool term_of_json(struct parser *parser, struct span json, struct term *term, struct error *err);

/* Likewise, but a string stays as it is for a parameter that takes text. An error names that. */
bool term_for_param(struct parser *parser, const struct param *param, struct span json,
                    struct term *term, struct error *err);

#define MAX_PARAMS 64

/* The arguments of one call or record while they are gathered. */
struct arguments {
    const struct param *params; /* At most MAX_PARAMS. */
    void *values;
    uint64_t given;    /* Bit i stands for params[i]. */
    struct call *call; /* NULL for a record. */
};

/* Gives every field its preset, or what stands for none. `values` starts zeroed. */
bool arguments_preset(struct parser *parser, struct arguments *arguments, struct error *err);

/* In any letter case; NULL if there is none. */
const struct param *param_find(const struct param *params, struct span name);

/* Likewise among all that an operation takes. `op` may be NULL. */
const struct param *op_find_param(const struct op *op, struct span name);

/* Fails, suggesting one of `params` or of the options that `nearest` was offered before. */
bool fail_unknown_param(const struct param *params, struct nearest nearest, struct error *err);

/* Marks the parameter as given, and returns its field. A repeat is refused, with NULL. */
void *arguments_claim(struct arguments *arguments, const struct param *param, struct error *err);

/* Adds the parameter's name to an error in the syntax of its value. Returns false. */
bool fail_in_value(const struct param *param, struct error *err);

/* That none is missing. */
bool arguments_check(const struct arguments *arguments, struct error *err);

/* Reads one value into a field of the kind's type. An image may hold a chain, so chain.c reads it.
 */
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
