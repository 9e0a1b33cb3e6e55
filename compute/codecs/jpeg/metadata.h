/* A JPEG's application segments: the resolution, the profile, EXIF, XMP and IPTC. */
#pragma once

#include "compute/codecs/codec.h"

/* What a segment holds after the longest label, which is XMP's. */
#define JPEG_MAX_METADATA_BYTES 65502

/* Fills in all that they tell, in a header that has its shape. */
bool jpeg_read_metadata(const struct codec_env *env, struct bytes file, struct image_header *header,
                        struct error *err);

/* Joins the ICC profile's segments. *profile is NULL if there are none or some are missing. */
bool jpeg_join_profile(struct bytes file, struct buffer_pool *pool, struct buffer **profile,
                       struct error *err);

size_t jpeg_metadata_size(const struct encode_options *options);

/* Writes the segments, which follow SOI, and returns their end. */
uint8_t *jpeg_write_metadata(uint8_t *to, const struct encode_options *options);
