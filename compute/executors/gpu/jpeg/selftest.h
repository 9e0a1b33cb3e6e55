/* The known-answer test of a device's JPEG coding, which also loads its kernels. */
#pragma once

#include "compute/executors/gpu/codec.h"

/* Has the device decode a file and encode it again, to the same bytes as the CPU. */
bool jpeg_selftest(struct gpu_lane *lane, struct buffer_pool *pool, struct error *err);
