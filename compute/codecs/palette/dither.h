/* Turning pixels into indices of a palette. */
#pragma once

#include "compute/codecs/palette/palette.h"

/* What palette_dither() needs beside its result. */
size_t dither_working_bytes(struct shape shape);

/*
 * Makes an image of indices into a sorted palette. A pixel of one of its colours takes that
 * colour. The others are dithered, but what is opaque or transparent stays so if the palette
 * allows.
 */
bool palette_dither(const struct codec_env *env, const struct image *image,
                    const struct palette *palette, struct image *indices, struct error *err);
