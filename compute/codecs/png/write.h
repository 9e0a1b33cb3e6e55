/* PNG is written without libpng, which takes twenty times as long. */
#pragma once

#include "compute/codecs/codec.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
#define PNG_CHUNK_FRAME 12 /* The length and type before a chunk's data, and the CRC after. */

bool png_file_encode(const struct codec_env *env, const struct image *image,
                     const struct encode_options *options, struct file *file, struct error *err);
