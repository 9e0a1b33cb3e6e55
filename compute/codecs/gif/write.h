/* Writing GIF, still and animated. */
#pragma once

#include "compute/codecs/codec.h"

bool gif_encode(const struct codec_env *env, const struct image *image,
                const struct encode_options *options, struct file *file, struct error *err);

struct encode_cost gif_encode_cost(struct shape shape, const struct encode_options *options);

struct frame_writer *gif_open_animation(const struct codec *codec,
                                        const struct encode_options *options, int plays,
                                        struct error *err);
