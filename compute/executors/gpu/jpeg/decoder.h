/* JPEG decoding on a device, to the pixels that libjpeg gives. */
#pragma once

#include "compute/executors/gpu/codec.h"

/* As in struct gpu_codec. */
bool jpeg_can_decode(struct file file, const struct image_header *header);
double jpeg_decode_seconds(struct file file, const struct image_header *header);
struct prepare_cost jpeg_prepare_cost(struct file file, const struct image_header *header);

/*
 * Makes decode->scan, on the host; the caller releases that after decoding. After a failure the
 * decode has its error.
 */
bool jpeg_prepare(struct gpu_decode *decode, struct buffer_pool *pool);

/* A batch_decoder, for up to HUFFMAN_MAX_SCANS files. */
bool jpeg_decode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err);
