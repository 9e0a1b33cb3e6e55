/* A GPU's JPEG decoders: which files they take, and which of them gets each. */
#pragma once

#include "compute/executors/gpu/decode_queue.h"

struct jpeg_decoders {
    struct gpu_jpeg base;
    struct buffer_pool *host_pool;
    struct decode_queue *shaders;
    struct decode_queue *engines; /* NULL if the card has none that work. */
};

/* Sets device->jpeg, without an encoder, if the shaders pass their trial; else logs why not. */
void jpeg_decoders_open(struct jpeg_decoders *decoders, struct gpu_device *device,
                        struct buffer_pool *host_pool);

/* Before any file comes. */
bool jpeg_decoders_add_engines(struct jpeg_decoders *decoders, struct decoder_kind engines,
                               struct error *err);

/* Accepts zeroed ones. */
void jpeg_decoders_close(struct jpeg_decoders *decoders);
