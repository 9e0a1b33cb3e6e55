/* A JPEG whose codes the host skims, laid out as a struct jpeg_coefficients for a device. */
#pragma once

#include "compute/codecs/jpeg/skim.h"
#include "kernels/maths/jpeg_bands.h"

/* Fails with ERR_UNSUPPORTED_FORMAT for a file that is left to the CPU. */
struct buffer *jpeg_coefficients_new(struct bytes file, struct buffer_pool *pool,
                                     const struct deadline *deadline, struct error *err);

/* Its steps after the file is opened: whether the result stays within its bounds, and making it. */
bool jpeg_coefficients_fit(const struct jpeg_entropy *entropy, struct jpeg_grid grid);
struct buffer *jpeg_coefficients_skim(struct jpeg_entropy *entropy, struct jpeg_grid grid,
                                      struct buffer_pool *pool, struct error *err);

/* The most memory that it all takes, with its result. */
size_t jpeg_coefficients_bytes(const struct jpeg_markers *markers, struct jpeg_grid grid,
                               size_t file_size);
