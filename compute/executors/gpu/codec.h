/*
 * A file format that a device reads or writes, to the CPU's pixels and bytes, so that only
 * compressed data crosses the bus. Any thread may call.
 */
#pragma once

#include "compute/codecs/codec.h"
#include "compute/executors/gpu/gpu.h"

/* One file on its way through a decoder. The caller keeps it, and the file, until `done`. */
struct gpu_decode {
    struct file file;
    const struct image_header *header;
    int eighths; /* As for the CPU's decode(). A format that never shrinks ignores it. */
    const struct deadline *deadline;
    bool high_priority;
    /* The same for all of a decoder's files. It gets each batch, and must not hold up the thread.
     */
    void (*done)(struct gpu_decode *const *files, int count);

    struct gpu_image image; /* The caller's, whole and ready for any lane. Empty on failure. */
    struct error err;       /* After a failure the CPU decodes the file, and has the last word. */
    double seconds;         /* Spent decoding, without the wait. */

    /* Private. */
    struct link link;
    double modelled_seconds;
    struct buffer *scan; /* What the codec's prepare() made. */
    bool goes_alone;     /* The codec gains nothing from batches. */
    void *state;         /* What its open() made for the device. */
};

/*
 * Decodes prepared files together, and waits. Each gets its image, or an error of its own. False
 * if the call as a whole failed, which leaves all the images empty.
 */
typedef bool batch_decoder(struct gpu_lane *lane, struct buffer_pool *pool,
                           struct gpu_decode *const *files, int count, struct error *err);

/* Of the host, on one AVX2 core. */
struct prepare_cost {
    double seconds;
    size_t bytes;
};

/* Other seconds are an H100's. The can_ functions take microseconds, and look at no pixels. */
struct gpu_codec {
    const struct codec *format;
    /* The known-answer test, which a device passes before it codes anything. */
    bool (*selftest)(struct gpu_lane *lane, struct buffer_pool *pool, struct error *err);

    /* All five NULL for a format that is only written. */
    bool (*can_decode)(struct file file, const struct image_header *header);
    /* What the file adds to the time of a batch. */
    double (*decode_seconds)(struct file file, const struct image_header *header);
    struct prepare_cost (*prepare_cost)(struct file file, const struct image_header *header);
    /* The host's share, which makes decode->scan. After a failure the decode has its error. */
    bool (*prepare)(struct gpu_decode *decode, struct buffer_pool *pool);
    batch_decoder *decode;

    /* All three NULL for a format that is only read. The shape is one that `format` takes. */
    bool (*can_encode)(struct shape shape, const struct encode_options *options);
    double (*encode_seconds)(struct shape shape, const struct encode_options *options);
    /* Encodes a finished image, and waits. After a failure the CPU writes the file. */
    bool (*encode)(struct gpu_lane *lane, struct buffer_pool *pool, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err);

    bool needs_nvdec; /* So it is for CUDA devices only, and a setting turns it off. */
    /* Both NULL for a codec that keeps nothing on a device between files. */
    void *(*open)(struct gpu_device *device, struct buffer_pool *pool, struct error *err);
    void (*close)(void *state);
};

#define MAX_GPU_CODECS 8

/* Every format that devices code; NULL ends the list. */
extern const struct gpu_codec *const gpu_codecs[];
