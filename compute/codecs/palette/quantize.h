/* Choosing a palette for a picture that has too many colours. */
#pragma once

#include "compute/codecs/palette/palette.h"

size_t quantize_working_bytes(struct shape shape);

/*
 * A sorted palette of at most `limit` colours, from 2 up. It has a wholly transparent colour if the
 * image has, and likewise an opaque one.
 */
bool palette_quantize(const struct codec_env *env, const struct image *image, int limit,
                      struct palette *palette, struct error *err);
