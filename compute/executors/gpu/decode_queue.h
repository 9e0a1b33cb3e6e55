/* Files that wait for a device's decoder, and the threads that take them in batches. */
#pragma once

#include "compute/executors/gpu/codec.h"

/*
 * Reading a file's codes takes a GPU about as long as reading those of many, so files go together.
 * A batch has this many places, and a file takes one for each DECODE_PLACE_PIXELS or part of that.
 */
#define DECODE_BATCH_PLACES 32
#define DECODE_PLACE_PIXELS 1500000
#define DECODE_THREADS 14 /* On 12 MP files, 8 gave up to a sixth less, and 20 no more. */

struct decode_queue *decode_queue_open(struct gpu_device *device, struct buffer_pool *host_pool,
                                       batch_decoder *decode, struct error *err);

/* Finishes what is queued first. Accepts NULL. */
void decode_queue_close(struct decode_queue *queue);

/* The seconds that an H100 would take over an empty file that is queued now. Takes no lock. */
double decode_queue_wait(const struct decode_queue *queue);

/* Takes a prepared decode, and releases its scan. */
void decode_queue_add(struct decode_queue *queue, struct gpu_decode *decode);
