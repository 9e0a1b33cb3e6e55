/* Whole frames from patches, as browsers show them: on a canvas that starts transparent. */
#pragma once

#include "compute/codecs/animation/survey.h"

/* A codec's decode(), for the frame env->read.page. */
bool animation_decode(const struct patch_format *format, const struct codec_env *env,
                      struct file file, const struct image_header *header, struct image *image,
                      struct error *err);

/* A codec's open_frames(). */
struct frame_reader *animation_open(const struct patch_format *format, struct file file,
                                    const struct image_header *header, struct error *err);
