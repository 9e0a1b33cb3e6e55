/*
 * A vector file has no pixels of its own, so it is drawn at the size that a chain's first operation
 * resizes it to. Outputs that want different sizes each get a drawing. Call these before decoding.
 */
#pragma once

#include "compute/job/file_source.h"
#include "compute/plan/op.h"

/*
 * As file_source_new(), but a vector file may state a size past max-pixels, since it may be drawn
 * smaller. One of the next two must follow, which hold it to the limit.
 */
struct file_source *drawing_open(const struct codec_env *env, struct file file, struct shape bare,
                                 struct error *err);

/* For an input that has to keep its own size. */
bool drawing_check_own_size(struct source *input, int64_t max_pixels, struct error *err);

/* Replaces *input by its drawing for that chain, if it is a vector file. */
bool drawing_choose(struct source **input, struct chain chain, const struct codec_env *env,
                    struct error *err);

/* What that chain should start from: `input`, or another drawing that `input` then holds. */
struct source *drawing_for(struct source *input, struct chain chain, const struct codec_env *env,
                           struct error *err);
