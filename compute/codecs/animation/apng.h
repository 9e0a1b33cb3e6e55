/* The frames of an animated PNG. A plain one has no patches. */
#pragma once

#include "compute/codecs/animation/compose.h"

extern const struct patch_format apng_patches;

struct frame_reader *apng_open_frames(const struct codec_env *env, struct file file,
                                      const struct image_header *header, struct error *err);
