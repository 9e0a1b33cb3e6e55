#pragma once

#include "compute/codecs/codec.h"

/*
 * Writes the coefficients of one of our baseline files again, as a progressive file with the
 * options' profile. With EFFORT_MAX it tries several scan scripts, and gives the smallest.
 */
bool jpeg_write_progressive(const struct codec_env *env, struct bytes baseline,
                            const struct encode_options *options, struct file *file,
                            struct error *err);

/* What that takes, the baseline file's memory included. */
struct encode_cost jpeg_progressive_cost(struct shape shape, const struct encode_options *options);
