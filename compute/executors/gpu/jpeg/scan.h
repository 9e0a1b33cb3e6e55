/* A JPEG's coded data, laid out as a struct huffman_scan for a device to walk. */
#pragma once

#include "compute/base/buffer.h"
#include "compute/executors/gpu/jpeg/layout.h"

/* Fails with ERR_DAMAGED_IMAGE if a restart or the end marker is missing or out of place. */
struct buffer *jpeg_scan_new(const struct jpeg_layout *layout, struct buffer_pool *pool,
                             struct error *err);
