/* The codecs that one device has shown it can run. Once they are open, any thread may call. */
#pragma once

#include "compute/executors/gpu/codec.h"

struct gpu_coder {
    const struct gpu_codec *codec;
    struct buffer_pool *host_pool;
    struct decode_queue *queue; /* NULL if the codec only writes. */
    void *state;                /* From the codec's open(). */
};

/* A zeroed one has none. */
struct gpu_coders {
    struct gpu_coder items[MAX_GPU_CODECS];
    int count;
};

/* Tests every codec on `lane`. One that fails is left to the CPU, and the log says why. */
void gpu_coders_open(struct gpu_coders *coders, struct gpu_lane *lane,
                     struct buffer_pool *host_pool, bool may_use_nvdec);

/* Finishes the decodes that are queued first. */
void gpu_coders_close(struct gpu_coders *coders);

/* Both are NULL if the device cannot take that file. */
const struct gpu_coder *gpu_find_decoder(const struct gpu_coders *coders, struct file file,
                                         const struct image_header *header);
const struct gpu_coder *gpu_find_encoder(const struct gpu_coders *coders,
                                         const struct codec *format, struct shape shape,
                                         const struct encode_options *options);

/* When an H100 would have decoded that file if it were queued now, in seconds from now. */
double gpu_decode_seconds(const struct gpu_coder *coder, struct file file,
                          const struct image_header *header);

/* The host's share of a decode. After a failure the decode has its error, and is not queued. */
bool gpu_decode_prepare(const struct gpu_coder *coder, struct gpu_decode *decode);

/* Queues a prepared decode, and returns. */
void gpu_decode_start(const struct gpu_coder *coder, struct gpu_decode *decode);
