/* The images that a job names, gathered before planning. Stored ones come from one snapshot. */
#pragma once

#include "compute/job/context.h"

struct input {
    const char *name;      /* NULL for the one that the chain starts from. */
    struct source *source; /* A reference; NULL if nothing has that name. */
    bool is_stored;
};

struct inputs {
    struct arena arena;
    struct input *items; /* The chain's own input first. */
    int count;
    struct stored_image target; /* The job's stored image as it is now, if there is one. */
    uint64_t revisions;         /* A hash over those of all the stored images. */
};

/* Reads headers but no pixels. Free the inputs even if this fails. */
bool inputs_gather(struct inputs *inputs, struct context *shop, const struct job *job,
                   const struct job_request *request, struct error *err);

/* NULL, with the error set, if nothing has that name. */
const struct input *inputs_find(const struct inputs *inputs, const struct job *job,
                                const char *name, struct error *err);

/* Whether an operation names the chain's own input as well. */
bool inputs_reuse_first(const struct inputs *inputs);

void inputs_free(struct inputs *inputs);
