/*
 * The images that a request's operations name: file parts, stored images and assets. Stored ones
 * come from one snapshot. Once their files are decoded, any thread may read them.
 */
#pragma once

#include "compute/base/quota.h"
#include "compute/job/context.h"
#include "compute/job/file_source.h"
#include "compute/job/request.h"

struct named_image {
    const char *name;
    struct source *source; /* A reference; NULL if nothing has that name. */
    bool is_stored;
    bool is_input; /* It stands for each input of a batch in turn, and has no source. */
};

/* A zeroed one is empty. */
struct images {
    struct arena arena;
    const char *group;
    struct named_image *items;
    int count;

    struct store *store;
    struct stored_image *stored;       /* One for each item, then `base`, then `target`. */
    const struct stored_image *base;   /* What the chain starts from, if that is stored. */
    const struct stored_image *target; /* The job's own image as it is now, if there is one. */
    struct job_snapshot snapshot;
};

/*
 * Reads headers but no pixels. A part that is the same file as `input`, which may be NULL, shares
 * its source. Free the images even if this fails.
 */
bool images_gather(struct images *images, struct context *context, const struct job_target *target,
                   const struct job_request *request, struct file_source *input,
                   const struct deadline *deadline, struct quota *quota, struct error *err);

/* NULL, with the error set, if nothing has that name. */
const struct named_image *images_find(const struct images *images, const char *name,
                                      struct error *err);

/* Whether an operation names the input. */
bool images_include(const struct images *images, const struct source *input);

/* Decodes the files that lack their pixels, whose memory stays taken from the quota. */
bool images_decode(const struct images *images, const struct codec_env *env, struct quota *quota,
                   struct error *err);

/* As images_decode(), for one file. */
bool decode_within_quota(struct file_source *file, const struct codec_env *env, struct quota *quota,
                         struct error *err);

/* Gathers and decodes what all the inputs of a batch share, and fails for a name that is missing.
 */
bool images_load_shared(struct images *images, struct context *context,
                        const struct job_target *target, const struct job_request *request,
                        const struct deadline *deadline, struct quota *quota, struct error *err);

/* Leaves them empty. */
void images_free(struct images *images);
