/*
 * What a job does for one of its inputs, stage by stage, with nothing about where or when:
 *
 *   work_open, plan, work_decode, then run and encode for each output in turn, and commit.
 *
 * An animation goes back to work_decode for each further frame, and runs the same plans again.
 *
 * Work takes none of the engine's locks, and changes nothing that others see until it commits. One
 * thread at a time.
 */
#pragma once

#include "compute/executors/gpu/coders.h"
#include "compute/job/images.h"
#include "compute/job/result.h"
#include "compute/job/stack.h"
#include "compute/plan/chain.h"
#include "compute/plan/estimate.h"
#include "compute/plan/run.h"

/* All of it outlives the work. */
struct work_order {
    struct context *context;
    const struct job_target *target;
    const struct job_request *request;
    int input;                   /* Among the request's. */
    const struct images *shared; /* A batch's; else NULL, and the work gathers its own. */
    struct stack *stack;         /* A stacked batch's; else NULL. */
    const struct deadline *deadline;
    struct quota *quota;
    struct store_lease *lease; /* The job's, on its group. */
};

/* Where plans run. All but the runner are zero on the CPU. */
struct executor {
    struct runner *runner;
    struct gpu_lane *lane;
    const struct gpu_coders *coders;
    const struct gpu_coder *encoded_by; /* Set by a run that had the device write the file. */
    bool has_stacked;                   /* Set by one that left its result in the stack. */
};

/* What the rest of the work takes, but for decoding its input. Seconds as in plan_estimate(). */
struct needs {
    double cpu_seconds, gpu_seconds;
    int launches;
    double decode_seconds, encode_seconds; /* On the CPU. */
    size_t source_bytes, result_bytes;     /* What crosses the bus, unless it is on the device. */
    size_t kept_bytes;    /* Host memory that stays to the end, beside what the quota has now. */
    size_t working_bytes; /* The most that any one stage takes on top of that. */
    size_t likely_bytes;  /* More, where only a guess or a bound is known. */
    size_t device_bytes;
    bool uses_floats;
};

/* Each kind of work starts with this. */
struct work {
    const struct work_class *class;
    struct work_order order;
    const struct images *images;
    struct images own_images;
    struct source *input; /* A reference; NULL for a deletion. */
    struct rect focus;    /* The part of the input that is read; empty for all. */
    bool is_trivial;      /* It touches no pixels, so its runs need no runner. Set by plan(). */
    bool is_done;         /* There is nothing more to run or encode. */
    struct input_result result;
};

/* Work that is done once it is planned needs only plan(). */
struct work_class {
    size_t size;
    /* The scale, in eighths, to decode a pending input at. */
    int (*choose_scale)(const struct work *work);
    bool (*plan)(struct work *work, struct error *err);
    /* `coders` are those of the device that would run it, or NULL. */
    void (*add_needs)(const struct work *work, const struct gpu_coders *coders,
                      struct needs *needs);
    bool (*run)(struct work *work, struct executor *executor, struct error *err);
    bool (*encode)(struct work *work, int threads, struct error *err);
    /* Changes the store, while no other job changes the image. May be NULL. */
    bool (*commit)(struct work *work, struct error *err);
    /* Frees what it has beyond struct work. May be NULL. */
    void (*destroy)(struct work *work);
};

/*
 * Reads the headers, takes the snapshot and asks the precondition, which may leave it done. Free
 * *work even if this fails.
 */
bool work_open(struct work **work, const struct work_class *class, const struct work_order *order,
               struct error *err);

/* Chooses the input's scale, and plans for that. */
bool work_plan(struct work *work, struct error *err);

/* The input, if it is a file that has yet to be decoded; else NULL. */
struct file_source *work_pending_input(const struct work *work);

/* Whether that or a part is. */
bool work_has_pending_files(const struct work *work);

struct needs work_needs(const struct work *work, const struct gpu_coders *coders);

/* Of the bytes that the plans read, the share that should not count as an upload to that device. */
double work_resident_share(const struct work *work, const struct gpu_device *device);

/* Decodes the pending files on the CPU. */
bool work_decode(struct work *work, int threads, struct error *err);

/* Tells the stored images that they are being read, which draws them to a device. */
void work_count_reads(const struct work *work);

/* Accepts NULL. */
void work_free(struct work *work);

/* For the kinds of work. */

/* Its quota is the work's. */
struct codec_env work_codec_env(const struct work *work, int threads);

/* An environment without a runner, whose operations find the work's images. */
struct plan_env work_plan_env(struct work *work);

/* The scale at which the input may be decoded for that chain. */
int work_scale_for(const struct work *work, struct chain chain);

/* Both as their plan_ namesakes, and they count the time. */
bool work_resume(struct work *work, struct plan *plan, struct runner *runner, struct error *err);
bool work_run(struct work *work, struct run run, struct run_result *result, struct error *err);

void work_count_time(struct work *work, const struct run_result *result);

void needs_add_run(struct needs *needs, const struct plan_estimate *estimate);
