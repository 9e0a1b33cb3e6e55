/* The two kinds of runner. Both are plain values that hold nothing between runs. */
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
};

struct cpu_runner cpu_runner(struct buffer_pool *pool, enum isa isa, int threads);
struct gpu_runner gpu_runner(struct buffer_pool *pool, struct gpu_lane *lane);

/* For a run without a tally. Its image stays on the device, as the first input of `last`. */
bool gpu_run_into(struct gpu_runner *runner, const struct run *run, struct gpu_launch last,
                  struct error *err);
