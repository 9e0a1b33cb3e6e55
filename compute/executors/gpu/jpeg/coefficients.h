/* A JPEG whose codes the host reads, laid out as a struct jpeg_coefficients for a device. */
#pragma once

#include "compute/codecs/jpeg/entropy.h"
#include "kernels/maths/jpeg_decode.h"

/* Fails with ERR_UNSUPPORTED_FORMAT for a file that is left to libjpeg. */
struct buffer *jpeg_coefficients_new(struct bytes file, struct buffer_pool *pool,
                                     const struct deadline *deadline, struct error *err);

/* The most that the result takes. */
size_t jpeg_coefficients_bytes(struct jpeg_grid grid);
