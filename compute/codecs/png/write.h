/* PNG is written without libpng, which takes twenty times as long. */
#pragma once

#include "compute/codecs/codec.h"

bool png_file_encode(const struct codec_env *env, const struct image *image,
                     const struct encode_options *options, struct file *file, struct error *err);

struct encode_cost png_encode_cost(struct shape shape, const struct encode_options *options);
