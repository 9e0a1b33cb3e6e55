/* Files that wait for one kind of device decoder, and the threads that take them in batches. */
#pragma once

#include "compute/executors/gpu/jpeg.h"
#include "compute/executors/gpu/jpeg_screen.h"

#define MAX_DECODE_BATCH HUFFMAN_MAX_SCANS
#define MAX_DECODE_THREADS 16

struct decoder_kind {
    struct gpu_device *device;
    struct buffer_pool *host_pool;
    void *context;
    int batch_size;   /* The places for files that one call decodes side by side. */
    int place_pixels; /* A larger file takes more places; 0 if each takes one. */
    int max_side;     /* 0 for any. */
    int tolerance;    /* How many levels its pixels may differ from libjpeg's. */
    int threads;
    bool batches_take_turns; /* They share engines, and more threads only fill the gaps. */
    double fixed_seconds, pixel_seconds, byte_seconds; /* For one file; corrected as files end. */

    /* As jpeg_screen(). Only the files that pass are decoded. */
    bool (*screen)(struct gpu_lane *lane, struct buffer_pool *pool, struct buffer *const *scans,
                   int count, struct screening *screening, struct error *err);
    /* Each thread has a lane, and with these a decoder, which is replaced after a failure. */
    void *(*open)(void *context, struct error *err);
    void (*close)(void *decoder);
    /* Fills the images, which have equal channels and the screening's places, and waits. */
    bool (*decode)(void *decoder, struct gpu_lane *lane, const struct screening *screening,
                   struct gpu_decode *const *batch, int count, struct error *err);
};

struct decode_queue *decode_queue_open(const struct decoder_kind *kind, struct error *err);

/* Finishes what is queued first. Accepts NULL. */
void decode_queue_close(struct decode_queue *queue);

/* When a file queued now would be decoded, in seconds from now; infinite if never. */
double decode_queue_seconds(struct decode_queue *queue, struct shape shape, size_t file_size);

/* Sets the decode's private part. After a failure it has its error, and must not be queued. */
bool decode_prepare(struct gpu_decode *decode, struct buffer_pool *pool);

/* Takes a prepared decode. */
void decode_queue_add(struct decode_queue *queue, struct gpu_decode *decode);
