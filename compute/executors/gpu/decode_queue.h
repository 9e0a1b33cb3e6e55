/* Files that wait for one kind of device decoder, and the threads that take them in batches. */
#pragma once

#include "compute/executors/gpu/jpeg.h"

#define MAX_DECODE_BATCH 32
#define MAX_DECODE_THREADS 16

struct decoder_kind {
    struct gpu_device *device;
    void *context;
    int batch_size; /* Files that one call decodes side by side. */
    int threads;
    bool batches_take_turns; /* They share engines, and a second thread only hides the first's gaps.
                              */
    double fixed_seconds, pixel_seconds, byte_seconds; /* For one file; corrected as files end. */

    /* Each thread has a decoder of its own, which is replaced after a failure. */
    void *(*open)(void *context, struct error *err);
    void (*close)(void *decoder);
    /* Fills the images, which have equal channels, and waits. */
    bool (*decode)(void *decoder, struct gpu_decode *const *batch, int count, struct error *err);
};

struct decode_queue *decode_queue_open(const struct decoder_kind *kind, struct error *err);

/* Finishes what is queued first. Accepts NULL. */
void decode_queue_close(struct decode_queue *queue);

/* When a file queued now would be decoded, in seconds from now. */
double decode_queue_seconds(struct decode_queue *queue, struct shape shape, size_t file_size);

/* The decode ends once the device has done and the caller has called decode_queue_confirm(). */
void decode_queue_add(struct decode_queue *queue, struct gpu_decode *decode);

/* The pixels of a file that is not sound never reach the decode's owner. */
void decode_queue_confirm(struct gpu_decode *decode, bool is_sound);
