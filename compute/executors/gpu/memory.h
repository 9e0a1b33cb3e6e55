/* A device's memory pool, as its back end sees it. Its users' calls are in gpu.h. */
#pragma once

#include "compute/executors/gpu/gpu.h"

/* Sets device->pool, which holds at most `budget` bytes, and at most `idle_limit` of them idle. */
bool gpu_pool_open(struct gpu_device *device, size_t budget, size_t idle_limit, struct error *err);

/* All its buffers must have been released. Accepts a device without a pool. */
void gpu_pool_close(struct gpu_device *device);
