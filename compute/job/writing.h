/* How an output's picture becomes a file: its format, options, metadata and frames. */
#pragma once

#include "compute/job/work.h"

/* Set the first three, and zero the rest. */
struct writing {
    struct work *work;
    int index; /* Among the request's outputs, and the result's. */
    struct plan *plan;

    struct metadata metadata;       /* Chosen once the plan is finished. */
    float value_limit;              /* Likewise; see plan_value_range(). */
    struct frame_writer *animation; /* Between its first frame and its last. */
};

/* The one that the picture will be written in, as far as the plan has got; NULL for none. */
const struct codec *writing_format(const struct writing *writing);

/* How many pictures the file takes: each frame if it is an animation, else one. */
int writing_frames(const struct writing *writing);

/* ERR_TOO_LARGE, naming `what`, if that many frames of that shape pass the limits. */
bool writing_check_frames(const struct writing *writing, const char *what, struct shape shape,
                          struct error *err);

/* They borrow from the writing and its plan. There must be a format. */
struct encode_options writing_options(const struct writing *writing);

/* What the file holds of a picture of that shape, which an array may give another type. */
struct shape writing_shape(const struct writing *writing, struct shape shape);

/* On the CPU. */
struct encode_cost writing_cost(const struct writing *writing, struct shape shape);

/* The one of `coders`, which may be NULL, that could write the file instead; or NULL. */
const struct gpu_coder *writing_find_encoder(const struct writing *writing, struct shape shape,
                                             const struct gpu_coders *coders);

/* Ends a finished plan with the way into the format, and chooses the metadata. */
bool writing_prepare(struct writing *writing, struct error *err);

/* Writes the still, or the next frame. The image is empty if a device has written the file. */
bool writing_add(struct writing *writing, const struct image *image, int threads,
                 struct error *err);

void writing_free(struct writing *writing);
