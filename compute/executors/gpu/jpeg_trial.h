/* Known-answer tests of a device's JPEG coding against the CPU's. They also load the kernels. */
#pragma once

#include "compute/executors/gpu/decode_queue.h"

/* `queue` is of that kind. */
bool jpeg_try_decoder(const struct decoder_kind *kind, struct decode_queue *queue,
                      struct error *err);

bool jpeg_try_encoder(struct gpu_device *device, struct buffer_pool *pool, struct error *err);
