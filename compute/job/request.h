/* What a job is asked to do: one chain on each of its inputs, and then each of its outputs. */
#pragma once

#include "compute/codecs/metadata/select.h"
#include "compute/plan/op.h"
#include "compute/store/store.h"

enum job_kind {
    JOB_PROCESS, /* Stateless. */
    JOB_VIEW,    /* The rest act on the stored image `name`. */
    JOB_PUT,     /* Without a name, the layers of a file. */
    JOB_EDIT,
    JOB_DELETE, /* Without a name, the whole group. */
    JOB_LIST,   /* It only has the group's list in memory while it is answered. */
};

/* What is known of a job before its body has been parsed. */
struct job_target {
    enum job_kind kind;
    char group[NAME_SIZE], name[NAME_SIZE];
};

struct job_file {
    const char *name; /* Operations name a part by it, and errors an input. May be NULL then. */
    struct file file;
};

struct format_quality {
    const struct codec *format; /* NULL ends a list. */
    int quality;                /* 0 for the output's own. */
};

/* As an output's format, it leaves the choice to choose_format(). It has only a name. */
extern const struct codec codec_auto;

/* What that may choose beside JPEG, PNG and GIF, best first. */
struct auto_formats {
    const struct codec *items[8];
    int count;
    bool keeps_input; /* If none of those will do, a JPEG, PNG or GIF stays what it is. */
};

/* One answer for each input. */
struct job_output {
    const char *name;              /* For errors. NULL for the only output of a plain request. */
    struct chain chain;            /* It goes on from the request's. */
    const struct codec *format;    /* NULL for the default; for an edit, NULL asks for no pixels. */
    struct encode_options options; /* Without the profile, which is the picture's. */
    const struct format_quality *qualities; /* For some formats, in place of that one; or NULL. */
    size_t max_bytes; /* If not 0, a larger still is written again at lower qualities. */
    struct color background;
    enum metadata_choice metadata; /* Any but none needs the request's `read.keeps_metadata`. */
    bool inherits_lossless;        /* From an input of the same format. */
};

/* The stored images that a job reads, as of one moment. */
struct job_snapshot {
    struct stored_info target; /* Its revision is empty if there is no such image. */
    uint64_t revisions;        /* A hash over those of all the images. */
};

enum precondition {
    PRECONDITION_HOLDS,
    PRECONDITION_SKIPS, /* The job succeeds without doing anything. */
    PRECONDITION_FAILS,
};

/* All that it points to is the submitter's, and stays unchanged until the job is released. */
struct job_request {
    /* For JOB_PROCESS; and one for a JOB_PUT without `copy_of` or `blank`. */
    const struct job_file *inputs;
    int input_count;
    const char *input_name;       /* What operations call the input at hand, in a batch; or NULL. */
    struct shape input_shape;     /* With a width, the inputs are bare samples. */
    struct read_options read;     /* For the inputs, not the parts. */
    const struct job_file *parts; /* One that no operation names is an error. */
    int part_count;
    struct chain chain;
    /* Only JOB_PROCESS and JOB_VIEW have several, or one with a chain. JOB_DELETE needs none. */
    const struct job_output *outputs;
    int output_count;
    struct auto_formats auto_formats;

    enum {
        BATCH_NONE,
        BATCH_SEPARATE, /* A bad input fails alone. */
        BATCH_STACKED,  /* One output, which must be an image of the same shape for every input. */
    } batch;
    const char *executor; /* An executor or a device id; NULL for auto. */
    bool exact;

    const char *copy_of; /* A stored image of the group, in place of an input. */
    struct shape blank;  /* JOB_PUT: with a width, a canvas of `blank_color`. */
    struct color blank_color;
    struct image_ref view; /* JOB_EDIT: with a name, what the changed rectangle is cut from. */

    /* NULL for none. It may be asked more than once, on any thread, so it changes only `err`. */
    enum precondition (*precondition)(const void *context, const struct job_snapshot *snapshot,
                                      struct error *err);
    const void *precondition_context;
};
