/* Files that wait for a device's decoder, and the threads that take them in batches. */
#pragma once

#include "compute/executors/gpu/jpeg/jpeg.h"

/*
 * Reading a file's codes takes a GPU about as long as reading those of many, so files go together.
 * A batch has this many places, and a file takes one for each DECODE_PLACE_PIXELS or part of that.
 */
#define DECODE_BATCH_PLACES 16
#define DECODE_PLACE_PIXELS 3000000
#define DECODE_THREADS 8

/* As jpeg_decode_on_device(). */
typedef bool batch_decoder(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err);

struct decode_queue *decode_queue_open(struct gpu_device *device, struct buffer_pool *host_pool,
                                       batch_decoder *decode, struct error *err);

/* Finishes what is queued first. Accepts NULL. */
void decode_queue_close(struct decode_queue *queue);

/* When a file queued now would be decoded, in seconds from now. */
double decode_queue_seconds(struct decode_queue *queue, struct shape shape, size_t file_size);

/* Takes a prepared decode, and releases its scan. */
void decode_queue_add(struct decode_queue *queue, struct gpu_decode *decode);
