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
    struct gpu_run *unsettled; /* A list of the runs that are only queued. */
};

struct cpu_runner cpu_runner(struct buffer_pool *pool, enum isa isa, int threads);
struct gpu_runner gpu_runner(struct buffer_pool *pool, struct gpu_lane *lane);

/*
 * Queues a run that has no tally. Its image stays on the device, as the first input of `last`.
 * Call gpu_runner_settle() before the runner is dropped, after a failure too.
 */
bool gpu_run_into(struct gpu_runner *runner, const struct run *run, struct gpu_launch last,
                  struct error *err);

/* Waits for the runs that are only queued, and frees them. It sets `err` if the device failed. */
void gpu_runner_settle(struct gpu_runner *runner, struct error *err);
