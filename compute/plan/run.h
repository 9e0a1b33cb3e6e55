/*
 * Running a plan, or its steps so far. An operation whose plan depends on the pixels has a
 * forecast(), so that it is planned once there is a runner. It then reads back what it needs, a
 * few pixels or a tally, and goes on appending steps.
 */
#pragma once

#include "compute/plan/plan.h"
#include "kernels/maths/pixel.h"

/* Whatever it makes, a run also fills the plan's tally, if that has one. */
struct run {
    const struct plan *plan;
    const struct step *step; /* The image to make; usually plan->current.step. */
    struct rect rect;        /* Which part of it. Empty: only the tally is wanted. */
    bool to_host, to_device; /* Where a GPU leaves the image. The CPU ignores them. */
};

/* Release it with run_result_release(). */
struct run_result {
    struct image image; /* The part alone. Without steps to run, it may share a source's pixels. */
    struct source *on_device; /* It holds only the part, and only that device can read it. */
    struct buffer *tally;
    double upload_seconds, compute_seconds, download_seconds;
};

/* One thread at a time. A run returns once its work has ended, and leaves nothing on failure. */
struct runner {
    bool (*run)(struct runner *runner, const struct run *run, struct run_result *result,
                struct error *err);
    struct buffer_pool *pool;
    bool integers_only; /* It refuses a plan that uses floats. */
};

/* The run that gives a plan's whole answer on the host. */
struct run run_of_plan(const struct plan *plan);

/* Runs on the plan's runner, inside its quota. A run that wants nothing needs no runner. */
bool plan_run(struct run run, struct run_result *result, struct error *err);

/*
 * Runs the steps so far, and makes their result, where it lies, the source of those that follow.
 * A plan that reruns keeps its steps instead. The plan's tally, if any, is left in `result` alone.
 */
bool plan_keep(struct plan *plan, struct run_result *result, struct error *err);

/* A part of one of the plan's steps, on the host. The caller releases the image. */
bool plan_read(const struct plan *plan, const struct step *step, struct rect part,
               struct image *image, struct error *err);

/* Likewise one pixel of the current picture. */
bool plan_read_pixel(const struct plan *plan, int x, int y, struct pixel *pixel, struct error *err);

/* A new reference to the image, where it lies. */
struct source *run_result_source(const struct run_result *result, struct error *err);

void run_result_release(struct run_result *result);
