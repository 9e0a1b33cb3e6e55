/* Writing a still JPEG XL file through libjxl. */
#pragma once

#include "compute/codecs/codec.h"

bool jxl_encode(const struct codec_env *env, const struct image *image,
                const struct encode_options *options, struct file *file, struct error *err);
