/* The known-answer test of a device's JPEG coding, which also loads its kernels. */
#pragma once

#include "compute/executors/gpu/jpeg/jpeg.h"

/* Has device->jpeg decode a file and encode it again, to the same bytes as the CPU. */
bool jpeg_trial(struct gpu_device *device, struct buffer_pool *pool, struct error *err);
