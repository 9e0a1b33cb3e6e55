/* The frames of an animated WebP. */
#pragma once

#include "compute/codecs/animation/compose.h"

extern const struct patch_format webp_patches;

struct frame_reader *webp_open_frames(const struct codec_env *env, struct file file,
                                      const struct image_header *header, struct error *err);

/* A codec's open_animation(). Its encode() compresses each patch. */
struct frame_writer *webp_open_animation(const struct codec *codec,
                                         const struct encode_options *options, int plays,
                                         struct error *err);
