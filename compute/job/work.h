/*
 * What one attempt at a job computes, stage by stage, with nothing about where or when. It takes
 * none of the engine's locks, and changes nothing that others see until work_commit(). One thread
 * at a time.
 */
#pragma once

#include "compute/engine/schedule.h"
#include "compute/executors/runner.h"
#include "compute/job/file_source.h"
#include "compute/job/inputs.h"

/* Start with the first three set and the rest zeroed. */
struct work {
    struct context *shop;
    const struct job *job;
    const struct job_request *request;

    struct inputs inputs;
    struct plan plan;
    struct rect rect; /* The part of the plan's result that is run. */
    int eighths;      /* The scale at which the CPU would decode the input. */
    bool is_trivial;  /* It touches no pixels, so it needs no executor: see work_finish(). */
    bool patches;     /* The result is its input, a canvas, but for `rect`. */

    struct canvas *canvas; /* What a PUT or an edit will store. */
    struct plan view;      /* What an edit's answer is cut from. */

    struct run_result ran;
    struct job_result result;
};

/* What a job takes, for the budgets and the scheduler. */
struct needs {
    struct workload workload;
    size_t body_bytes;               /* Already counted. */
    size_t host_bytes, device_bytes; /* Beside the body. */
};

/* Reads headers, checks the request's conditions, and plans. */
bool work_plan(struct work *work, struct error *err);

/* Plans again, over a shrunk input or with a runner (else NULL). */
bool work_replan(struct work *work, struct runner *runner, struct error *err);

/* The most that the plans hold. A few points of a stroke can make that a hundred megabytes. */
size_t work_plan_bytes(const struct work *work);

/* Frees the plans of work that must wait. The second builds them again, if they were freed. */
void work_shelve(struct work *work);
bool work_resume(struct work *work, struct error *err);

/* Plans an edit's answer, with work->canvas in the place of the stored image. */
bool work_plan_view(struct work *work, struct runner *runner, struct error *err);

/* Whether the job will store an image, and whether it then answers with pixels too. */
bool work_stores(const struct work *work);
bool work_has_view(const struct work *work);

/* The file of input `index`, if it is needed and has yet to be decoded; else NULL. */
struct file_source *work_pending_file(const struct work *work, int index);

struct needs work_needs(const struct work *work);

/* Of the bytes that the plans read, those that should not count as an upload to that device. */
double work_resident_bytes(const struct work *work, const struct gpu_device *device,
                           double source_bytes);

/* Decodes the pending files on the CPU. */
bool work_decode(struct work *work, int threads, struct error *err);

/* `lane` is the runner's, or NULL on the CPU. With `encodes`, the device may write the JPEG too. */
bool work_run(struct work *work, struct runner *runner, struct gpu_lane *lane, bool encodes,
              struct error *err);

/* Completes the findings and the file. */
bool work_encode(struct work *work, int threads, struct error *err);

/* All that trivial work does in place of the three stages above. */
bool work_finish(struct work *work, struct error *err);

/* Changes the store. For the one attempt that answers, while no other edit of the image does. */
bool work_commit(struct work *work, struct error *err);

void work_free(struct work *work);
