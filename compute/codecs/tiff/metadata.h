/* The tags about a page's resolution and origin. A TIFF has EXIF's tags among its own. */
#pragma once

#include "compute/codecs/metadata/ifd.h"
#include "compute/codecs/tiff/common.h"

bool tiff_read_metadata(const struct codec_env *env, struct ifd page, struct image_header *header,
                        struct error *err);

/* For a stream that has no pixels yet. */
bool tiff_write_metadata(struct tiff_stream *stream, const struct encode_options *options);
