/* What all executors have in common: they run a plan. */
#pragma once

#include "compute/executors/gpu/gpu.h"
#include "compute/plan/plan.h"

struct run {
    const struct plan *plan;
    const struct step *step; /* The image to make; usually plan->current.step. */
    struct rect rect;        /* Which part of it. Empty: only the tally is wanted. */
    const struct deadline *deadline;
    bool to_host, to_device; /* Where a GPU leaves the image. The CPU ignores them. */
};

/* Release it with run_result_release(). */
struct run_result {
    struct image image; /* The part alone. Without steps to run, it may share a source's pixels. */
    struct gpu_image device_image;
    struct buffer *tally; /* A struct tally and its peaks, if the plan has a tally step. */
    double upload_seconds, compute_seconds, download_seconds;
};

/* One thread at a time. A run returns once its work has ended, and leaves nothing on failure. */
struct runner {
    bool (*run)(struct runner *runner, const struct run *run, struct run_result *result,
                struct error *err);
    struct buffer_pool *pool;
};

/* Both kinds are plain values that hold nothing between runs. */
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

/* The run that gives a plan's whole answer on the host. */
struct run run_of_plan(const struct plan *plan);

void run_result_release(struct run_result *result);
