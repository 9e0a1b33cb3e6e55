/* JPEG decoding on a device, to the pixels that libjpeg gives. */
#pragma once

#include "compute/executors/gpu/codec.h"

/*
 * Makes decode->scan, on the host; the caller releases that after decoding. After a failure the
 * decode has its error.
 */
bool jpeg_prepare(struct gpu_decode *decode, struct buffer_pool *pool);

/* A batch_decoder, for up to HUFFMAN_MAX_SCANS files. */
bool jpeg_decode_on_device(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err);
