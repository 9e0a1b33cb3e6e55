/* The known-answer test of a device's JPEG coding, which also loads its kernels. */
#pragma once

#include "compute/executors/gpu/decode_queue.h"

/* Encodes a picture with `jpeg`, and has `queue` decode that to nearly the same picture. */
bool jpeg_trial(struct gpu_jpeg *jpeg, struct decode_queue *queue, struct gpu_lane *lane,
                struct buffer_pool *pool, struct error *err);
