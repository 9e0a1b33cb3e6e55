/* The ideal weights of a separable filter along one axis, and their rounding into tables. */
#pragma once

#include "compute/plan/build.h"
#include "kernels/maths/resample.h"

struct weights {
    int inputs, outputs;
    int count;   /* For each output. */
    int rows;    /* 1 if sliding, else `outputs`. */
    i32 *firsts; /* NULL if sliding. */
    /* Outputs that lie alike between their inputs share a phase; they are numbered as met. */
    int phases;
    i32 *phase_of;  /* For each row. */
    double *values; /* [phases][count]; each phase sums to 1. */
    int period;     /* A row whose phase is not new has that of the row this many before it. */
};

/* Both allocate from `arena`, and are false when that fails. */
bool weights_of_resize(struct weights *weights, struct arena *arena, int inputs,
                       struct resize_axis axis, enum resize_filter filter);
bool weights_of_gaussian(struct weights *weights, struct arena *arena, int inputs, double sigma);

/* The most that weights_of_resize() allocates. */
size_t weights_of_resize_bytes(struct resize_axis axis, enum resize_filter filter);

/* What their part of a table takes; a multiple of 16. */
size_t weights_table_bytes(const struct weights *weights, size_t weight_bytes);

/* Both write that part at `offset` in a zeroed table. */
struct taps weights_write_floats(const struct weights *weights, u8 *table, size_t offset);

/* `error` is the most that rounding the weights can move a result, in u8 levels. */
struct taps weights_write_fixed(const struct weights *weights, u8 *table, size_t offset,
                                double *error);
