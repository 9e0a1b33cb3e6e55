/* How well palettes serve a picture. */
#pragma once

#include "compute/codecs/palette/palette.h"

/*
 * For each of two palettes, the sum of the squared distances from the pixels to their nearest
 * colours. It is infinite if the image has transparent pixels and the palette no such colour.
 */
bool palette_compare(const struct codec_env *env, const struct image *image,
                     const struct palette *const palettes[2], double errors[2], struct error *err);
