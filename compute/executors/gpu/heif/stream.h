/* From a HEIF file and the layout that a worker gave it, to a byte stream that NVDEC may see. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/codecs/heif/layout.h"

/*
 * The header's layout, if NVDEC takes such frames and every number in it is in range, since a
 * worker is not trusted. Otherwise NULL.
 */
const struct heif_layout *heif_checked_layout(struct bytes file, const struct image_header *header);

/* The most that the stream of a checked layout takes. */
size_t heif_stream_bytes(const struct heif_layout *layout);

/* The parameter sets that the worker checked, then the slices of one IDR picture for each tile. */
struct buffer *heif_stream_new(struct bytes file, const struct heif_layout *layout,
                               struct buffer_pool *pool, struct error *err);
