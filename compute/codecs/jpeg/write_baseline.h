#pragma once

#include "compute/codecs/codec.h"
#include "kernels/isa.h"

/* Writes a baseline JPEG with Huffman tables of its own. The bytes do not depend on `isa`. */
bool jpeg_write_baseline(const struct codec_env *env, enum isa isa, const struct image *image,
                         const struct encode_options *options, struct file *file,
                         struct error *err);

struct encode_cost jpeg_baseline_cost(struct shape shape, const struct encode_options *options);
