/* Text chunks, in which programs have long kept EXIF, XMP, IPTC and profiles. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/codecs/png/chunks.h"

/* Whether the chunk is tEXt, zTXt or iTXt, with that keyword in any letter case. */
bool png_is_text(const struct png_cursor *chunk, const char *keyword);

/*
 * Sets *text to such a chunk's, inflated; to NULL if it is damaged or over METADATA_MAX_BYTES. What
 * ImageMagick calls a raw profile is turned from hexadecimal into its bytes. The buffer's capacity
 * is taken from env->quota. Release it even after a failure.
 */
bool png_read_text(const struct codec_env *env, const struct png_cursor *chunk,
                   struct buffer **text, struct error *err);

/* Writes a tEXt chunk with a raw profile of that name, and returns its end. */
uint8_t *png_write_raw_profile(uint8_t *chunk, const char *name, struct bytes profile);

size_t png_raw_profile_bound(size_t size);
