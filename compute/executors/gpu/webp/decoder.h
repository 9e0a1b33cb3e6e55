/* Decoding opaque, lossy WebP on a device, to libwebp's pixels. The host reads the bools. */
#pragma once

#include "compute/executors/gpu/codec.h"

/* As in struct gpu_codec. */
bool webp_can_decode(struct file file, const struct image_header *header);
double webp_decode_seconds(struct file file, const struct image_header *header);
struct prepare_cost webp_prepare_cost(struct file file, const struct image_header *header);
bool webp_prepare(struct gpu_decode *decode, struct buffer_pool *pool);
bool webp_decode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err);
