/* The chunks about a picture's colour space, orientation, resolution and origin, but for iCCP. */
#pragma once

#include "compute/codecs/codec.h"

/* Fills in all that they tell, in a header that has its shape, and the profile of any iCCP. */
bool png_read_metadata(const struct codec_env *env, struct bytes file, struct image_header *header,
                       struct error *err);

size_t png_metadata_bound(const struct encode_options *options);

/* Writes the chunks, which may follow IHDR, and returns their end. */
uint8_t *png_write_metadata(uint8_t *to, const struct encode_options *options);
