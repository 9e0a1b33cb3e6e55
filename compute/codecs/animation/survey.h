/* What an animation's patches add to its header. */
#pragma once

#include "compute/codecs/animation/patch.h"

/*
 * Counts the frames, for a header that describes the first one so far. If the request wants others,
 * it also makes the shape and the estimates those of composing them.
 */
bool animation_survey(const struct patch_format *format, const struct codec_env *env,
                      struct file file, struct image_header *header, struct error *err);

/* Whether the request wants composed frames, and not the picture that the file begins with. */
static inline bool animation_is_wanted(const struct codec_env *env,
                                       const struct image_header *header)
{
    return header->is_animation && (env->read.all_frames || env->read.has_page);
}
