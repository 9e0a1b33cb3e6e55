/* Lossy WebP's VP8 frames, on a device. */
#pragma once

#include "compute/executors/gpu/gpu.h"

/* What vp8_encode() gives for the part that the image holds. It waits for the lane. */
struct buffer *vp8_encode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                                    const struct gpu_image *image, int quality, struct error *err);
