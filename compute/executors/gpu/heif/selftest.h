/* The known-answer test of NVDEC. */
#pragma once

#include "compute/executors/gpu/gpu.h"

/* Whether grids of 8 and of 10 bits give the CPU's pixels, and the blank picture gives grey. */
bool heif_selftest(struct gpu_lane *lane, struct buffer_pool *pool, struct error *err);
