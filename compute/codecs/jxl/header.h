/* What a JPEG XL file tells without decoding its pixels. */
#pragma once

#include <jxl/decode.h>

#include "compute/codecs/codec.h"

bool jxl_read_header(const struct codec_env *env, struct file file, struct image_header *header,
                     struct error *err);

/* A decoder of the file that reports `events` and leaves the orientation alone. NULL on failure. */
JxlDecoder *jxl_new_decoder(struct bytes file, int events, struct error *err);

/* Whether the file is in CMYK, and which of its extra channels is black. */
bool jxl_find_black(const JxlDecoder *decoder, uint32_t *channel);

/* The file's colour space as ICC. It is NULL if there is none, or it is too large. */
bool jxl_copy_profile(const struct codec_env *env, const JxlDecoder *decoder,
                      struct buffer **profile, struct error *err);

/* Always false: the error for a status that ends decoding. */
bool jxl_explain(JxlDecoderStatus status, struct error *err);

/*
 * Whether the file is lossy and has an ICC profile. libjxl then gives only colour spaces that it
 * has names for, and it is left to the caller to convert to the profile.
 */
bool jxl_lacks_own_colors(const JxlDecoder *decoder);
