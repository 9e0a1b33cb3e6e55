/* A job as its submitter sees it: what is asked, and what comes back. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/plan/findings.h"
#include "compute/plan/op.h"
#include "compute/store/store.h"

enum job_kind {
    JOB_PROCESS, /* Stateless. */
    JOB_VIEW,    /* The rest act on the stored image `name`. */
    JOB_PUT,
    JOB_EDIT,
    JOB_DELETE, /* Without a name, the whole group. */
};

/* A file that operations may name. */
struct job_part {
    const char *name;
    struct file file;
};

/* All that it points to is the submitter's, and stays unchanged until `release` is called. */
struct job_request {
    struct file input;            /* For JOB_PROCESS, and a JOB_PUT without `copy_of` or `blank`. */
    struct shape input_shape;     /* With a width, the input is bare samples. */
    const struct job_part *parts; /* One that no operation names is an error. */
    int part_count;
    struct chain chain;

    const char *executor;       /* An executor or a device id; NULL for auto. */
    const struct codec *format; /* NULL for the default; for an edit, NULL asks for no pixels. */
    int quality;
    bool lossless;
    struct color background;
    bool exact;

    const char *if_match;      /* The header as it was sent, or NULL. */
    const char *if_none_match; /* Likewise. */
    const char *query;         /* All that selects a view besides its images, for the ETag. */
    const char *copy_of;       /* JOB_PUT: a stored image of the group. */
    struct shape blank;        /* JOB_PUT: with a width, a canvas of `blank_color`. */
    struct color blank_color;
    struct image_ref view; /* JOB_EDIT: with a name, what the changed rectangle is cut from. */
};

enum job_stage {
    STAGE_QUEUE,
    STAGE_DECODE,
    STAGE_UPLOAD,
    STAGE_COMPUTE,
    STAGE_DOWNLOAD,
    STAGE_ENCODE,
    STAGE_COUNT
};

/* Valid during `answer`, which retains the buffers that it wants to keep. */
struct job_result {
    struct error err; /* ERR_NONE on success. */

    struct file file; /* The encoded image; its buffer is NULL if there is none. */
    const struct codec *format;
    struct shape shape;
    struct findings findings;

    const char *executor, *device; /* NULL if the job got no further than planning. */
    double seconds[STAGE_COUNT];

    struct stored_info stored;
    bool created;             /* JOB_PUT: the name is new. */
    struct rect changed;      /* JOB_EDIT. */
    char etag[REVISION_SIZE]; /* JOB_VIEW, without quotes. */
    bool not_modified;
};

/* The submitter embeds it in a struct of its own. */
struct job {
    /* Set before submitting. `prepare` may still set the group and priority of a JOB_PROCESS. */
    enum job_kind kind;
    char group[NAME_SIZE], name[NAME_SIZE];
    bool high_priority;

    /* On a worker: parses what the client sent. */
    bool (*prepare)(struct job *job, struct job_request *request, struct error *err);
    /* Exactly once, on one of the engine's threads, whether or not `prepare` ran. */
    void (*answer)(struct job *job, const struct job_result *result);
    /* Once the engine has done with the job; an abandoned attempt can put it well after `answer`.
     */
    void (*release)(struct job *job);

    struct deadline deadline; /* The engine sets the time; the submitter may cancel. */
};
