/* JPEG coding on a device, to the CPU's bytes, so that only compressed data crosses the bus. */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/executors/gpu/gpu.h"

/* The caller keeps it, and its file, until `done` has been called. */
struct gpu_decode {
    struct file file;
    const struct image_header *header;
    bool high_priority;
    /* Called once, from inside decode() or on a decoder's thread, which it must not hold up. */
    void (*done)(struct gpu_decode *decode);

    struct gpu_image image; /* The caller's, whole and ready for any lane. Empty on failure. */
    struct error err;       /* After a failure the CPU decodes the file, and has the last word. */
    double seconds;         /* Spent decoding, without the wait. */

    /* Private. */
    struct gpu_decode *next;
    struct buffer *scan; /* From jpeg_scan_new(). */
};

/* Any thread may call. */
struct gpu_jpeg {
    /* Whether the file is of a kind that the device decodes as the CPU would. Takes microseconds.
     */
    bool (*can_decode)(struct gpu_jpeg *jpeg, struct file file, const struct image_header *header);
    /* When a decode queued now would end, in seconds from now. */
    double (*decode_seconds)(struct gpu_jpeg *jpeg, struct file file,
                             const struct image_header *header);
    /*
     * Checks its markers, queues it and returns: call it on a worker, with no lock
     * held. Waiting files go to the device together; a lone one goes at once.
     */
    void (*decode)(struct gpu_jpeg *jpeg, struct gpu_decode *decode);
    /* Encodes a finished u8 image of 1 or 3 channels on the lane, and waits. */
    bool (*encode)(struct gpu_jpeg *jpeg, struct gpu_lane *lane, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err);
};

/* Sets device->jpeg if the device passes a known-answer test, and else logs why not. */
void gpu_jpeg_open(struct gpu_device *device, struct buffer_pool *host_pool);
void gpu_jpeg_close(struct gpu_device *device);
