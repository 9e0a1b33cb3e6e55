/* JPEG encoding with our own kernels, on any device, to the bytes that the CPU writes. */
#pragma once

#include "compute/executors/gpu/codec.h"

/* As a gpu_codec's encode(). */
bool jpeg_encode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           const struct gpu_image *image, const struct encode_options *options,
                           struct file *file, struct error *err);
