/* What makes a GPU ready for work, in the daemon and in a trial alike. */
#pragma once

#include "compute/executors/gpu/coders.h"

struct opening {
    struct buffer_pool *pool;
    struct gpu_lane **lanes; /* Filled in; the first is for urgent work. */
    int lane_count;
    struct gpu_coders *coders; /* Likewise. */
    bool may_use_nvdec;
};

/*
 * Builds the kernels, and opens and tests the lanes and the codecs. What has been opened is the
 * caller's to close, even after a failure.
 */
bool open_and_test(struct gpu_device *gpu, struct opening opening, struct error *err);
