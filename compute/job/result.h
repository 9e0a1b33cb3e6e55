/* What a job gives back. */
#pragma once

#include "compute/job/request.h"
#include "compute/plan/findings.h"
#include "compute/plan/transform.h"

enum job_stage {
    STAGE_QUEUE,
    STAGE_DECODE,
    STAGE_UPLOAD,
    STAGE_COMPUTE,
    STAGE_DOWNLOAD,
    STAGE_ENCODE,
    STAGE_COUNT
};

struct output_result {
    struct file file; /* The encoded image; its buffer is NULL if there is none. */
    const struct codec *format;
    struct shape shape;
    struct transform
        transform;    /* From the upright input to the image, or to that of the findings. */
    bool is_in_stack; /* Its samples are still on a device, and have no file: see stack.h. */
    struct findings findings;
    atomic_uint warnings; /* Beside the input's. */
};

/* What became of one input. A job without input files has one of these too. */
struct input_result {
    struct error err;              /* ERR_NONE on success. */
    struct output_result *outputs; /* After a success, one for each of the request's. */
    unsigned warnings;

    const char *executor, *device; /* NULL if it got no further than planning. */
    double seconds[STAGE_COUNT];

    struct job_snapshot snapshot; /* A PUT or an edit leaves its new revision in the target. */
    bool skipped;                 /* By the request's precondition. */
    bool created;                 /* JOB_PUT: the name is new. */
    struct rect changed;          /* JOB_EDIT. */
};

struct job_result {
    /* Set if the job failed as a whole, as any but a BATCH_SEPARATE does with any of its inputs. */
    struct error err;
    const struct input_result *inputs; /* After a success, in the request's order. */
    int input_count;

    /* Of a batch: where its last input ran, and the sums over all. NULL if nothing ran. */
    const char *executor, *device;
    double seconds[STAGE_COUNT];
    size_t counted_bytes; /* What the memory budget already counts as this job's answer. */
};

/* The memory that an input's outputs hold, with room for the text of their findings. */
size_t input_result_bytes(const struct input_result *result, int output_count);

void input_result_release(struct input_result *result, int output_count);
