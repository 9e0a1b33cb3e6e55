/* Writing a still AVIF, with libaom behind libavif. */
#pragma once

#include "compute/codecs/codec.h"

bool avif_encode(const struct codec_env *env, const struct image *image,
                 const struct encode_options *options, struct file *file, struct error *err);
