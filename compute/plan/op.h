/*
 * Operations. Each declares its parameters once, as data; parsing, defaults, error text, /v1/ops,
 * OpenAPI and the cross-executor test all read that table.
 */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "compute/base/error.h"
#include "kernels/geometry.h"

struct plan;

/* Each kind with the type of its field, and what an optional one holds when it is left out. */
enum param_kind {
    PARAM_INT,     /* int; PARAM_UNSET */
    PARAM_REAL,    /* double; NAN */
    PARAM_BOOL,    /* bool; false */
    PARAM_CHOICE,  /* int, an index into `choices`; PARAM_UNSET */
    PARAM_COLOR,   /* struct color; alpha is NAN */
    PARAM_NUMBERS, /* struct numbers, each from `min` to `max`; none */
    PARAM_IMAGE,   /* struct image_ref; name is NULL */
    PARAM_RECORDS, /* struct records; none */
    PARAM_BRUSH,   /* const struct brush_settings *; NULL */
    PARAM_TEXT,    /* const char *, UTF-8 of at most `max` bytes; NULL */
};

#define PARAM_UNSET INT_MIN

struct param {
    const char *name;
    enum param_kind kind;
    size_t offset;      /* Of its field in the operation's arguments. */
    const char *preset; /* The default, as a client would write it. */
    bool optional;      /* Without a preset, it is required unless this is set. */
    double min, max;    /* Inclusive; every kind of number has both. */
    bool odd;
    const char *const *choices; /* NULL ends the list. */
    const struct record_type *record;
    const char *help;
};

/* A record is a JSON object, or a list of its fields in order. */
struct record_type {
    const struct param *fields; /* A NULL name ends the table. */
    size_t size;
    int flat_fields; /* In a flat list of numbers, each record takes this many. */
};

/* Straight alpha; each 0 to 1. */
struct color {
    float red, green, blue, alpha;
    bool is_srgb; /* Written in hex or by name. Operations get it in the picture's own values. */
};

struct numbers {
    const double *items;
    int count;
};

struct records {
    const void *items;
    int count;
};

/* An operation with checked arguments. */
struct call {
    const struct op *op;
    const void *args;
    const struct image_ref *mask; /* The value of mask_param, or NULL. */
};

struct chain {
    const struct call *calls;
    int count;
};

/* An image by name, seen through a chain (a layer group) that is usually empty. */
struct image_ref {
    const char *name;
    struct chain chain;
};

/* A cheap guess at what a call will take, for one that cannot be planned yet. */
struct forecast {
    double cpu_seconds, gpu_seconds; /* As in struct plan_estimate. */
    size_t bytes;                    /* That planning it will hold. */
    struct rect touched;
    struct shape shape; /* The picture before the call, which sets it to its result's if it can. */
};

struct op {
    const char *name;
    const char *help;
    const char *example;        /* A call in chain text. */
    const struct param *params; /* A NULL name ends the table. */
    size_t args_size;
    bool ends_chain;
    bool takes_bands; /* It needs no colour: see plan_has_bands(). */
    /* Checks the arguments against each other and the current image, and appends steps. */
    bool (*plan)(struct plan *plan, const void *args, struct error *err);
    /* Whether plan() will read pixels, and if so the forecast. NULL: it never does. */
    bool (*forecast)(const struct plan *plan, const void *args, struct forecast *forecast);
    /* How many times smaller than that upright shape its input may be decoded. NULL: never. */
    double (*shrink)(const void *args, struct shape input);
    /* In place of plan(), outside layer groups: the calls that it stands for on this picture. */
    bool (*expand)(struct plan *plan, const void *args, struct chain *calls, struct error *err);
    /* The size that it scales all of that input to, before it crops or pads. NULL or false: none.
     */
    bool (*scaled_size)(const void *args, struct shape input, double *width, double *height);
};

/* It is in no operation's table. Each takes it, unless it ends a chain or has a mask of its own. */
extern const struct param mask_param;
bool op_takes_mask(const struct op *op);

/* Walks an operation's table and then mask_param, from NULL to NULL. */
const struct param *op_next_param(const struct op *op, const struct param *param);

/* The image that parameter `param` of a call names; NULL if the parameter is of another kind. */
static inline const struct image_ref *call_image(struct call call, const struct param *param)
{
    if (param == &mask_param)
        return call.mask;
    return param->kind == PARAM_IMAGE ? (const void *)((const char *)call.args + param->offset)
                                      : NULL;
}
