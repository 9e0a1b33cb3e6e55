/* The two kinds of runner. Both are plain values, and hold nothing but after gpu_run_into(). */
#pragma once

#include "compute/executors/gpu/gpu.h"
#include "compute/plan/run.h"

struct cpu_runner {
    struct runner runner;
    enum isa isa;
    int threads; /* At most; a small run takes fewer. */
};

struct gpu_runner {
    struct runner runner;
    struct gpu_lane *lane;
    struct gpu_run *pending; /* A list of the runs that are put off. */
};

struct cpu_runner cpu_runner(struct buffer_pool *pool, enum isa isa, int threads);
struct gpu_runner gpu_runner(struct buffer_pool *pool, struct gpu_lane *lane);

/*
 * Puts off a run that has no tally, so that several share the upload of their tables, and one wait.
 * Its image stays on the device, as the first input of `reader`. Keep its plan until
 * gpu_runner_settle().
 */
bool gpu_run_into(struct gpu_runner *runner, const struct run *run, struct gpu_launch reader,
                  struct error *err);

/* Does the runs that were put off, unless `err` is set already, and frees them. */
void gpu_runner_settle(struct gpu_runner *runner, struct error *err);
