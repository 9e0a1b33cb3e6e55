/* Lossy WebP's VP8 frames, on the CPU. */
#pragma once

#include "compute/codecs/codec.h"
#include "kernels/isa.h"

/*
 * The payload of a "VP8 " chunk for the colour of an RGB or RGBA u8 image. Its bytes are the same
 * for every `isa`. Unless NULL, *planes is given the samples that a decoder has before its loop
 * filter, laid out by vp8_row_offset(), for the caller to release.
 */
struct buffer *vp8_encode(const struct codec_env *env, enum isa isa, const struct image *image,
                          int quality, struct buffer **planes, struct error *err);
