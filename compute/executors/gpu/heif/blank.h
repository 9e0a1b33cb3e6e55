/* An HEVC picture of plain grey, which wipes a decoder's surface. */
#pragma once

#include "compute/base/buffer.h"
#include "compute/codecs/heif/layout.h"

/*
 * A byte stream of parameter sets and one IDR picture. The format is 4:2:0 of 8 or 10 bits, and its
 * sides are whole blocks.
 */
struct buffer *hevc_blank_new(const struct hevc_format *format, struct buffer_pool *pool,
                              struct error *err);
