/* The serial part of VP8 decoding: from a frame's bools to its modes and levels, for a device. */
#pragma once

#include "compute/base/buffer.h"
#include "compute/base/clock.h"
#include "kernels/maths/vp8_decode.h"

/*
 * Gives a struct vp8_read_frame with all that follows it. Fails with ERR_UNSUPPORTED_FORMAT for a
 * frame that is irregular or damaged, which is for libwebp to tell.
 */
struct buffer *vp8_parse(struct bytes data, struct shape shape, struct buffer_pool *pool,
                         const struct deadline *deadline, struct error *err);

/* The most that the result takes. */
size_t vp8_parsed_bytes(struct shape shape);
