/* JPEG encoding with our own kernels, on any device, to the bytes that the CPU writes. */
#pragma once

#include "compute/executors/gpu/jpeg/jpeg.h"

/* As gpu_jpeg's encode(). */
bool jpeg_encode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           const struct gpu_image *image, const struct encode_options *options,
                           struct file *file, struct error *err);
