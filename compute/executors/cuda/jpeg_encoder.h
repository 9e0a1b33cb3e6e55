/* JPEG encoding with nvJPEG. */
#pragma once

#include <pthread.h>

#include "compute/executors/cuda/nvjpeg_library.h"
#include "compute/executors/gpu/jpeg.h"

/* Lanes borrow an encoder for each picture, so only as many exist as ever worked at once. */
struct jpeg_encoders {
    const struct nvjpeg *nv;
    struct buffer_pool *host_pool;
    pthread_mutex_t lock;
    struct jpeg_encoder *idle;
};

void jpeg_encoders_init(struct jpeg_encoders *encoders, const struct nvjpeg *nv,
                        struct buffer_pool *host_pool);
void jpeg_encoders_destroy(struct jpeg_encoders *encoders);

/* As `encode` in struct gpu_jpeg. */
bool jpeg_encoders_encode(struct jpeg_encoders *encoders, struct gpu_lane *lane,
                          const struct gpu_image *image, const struct encode_options *options,
                          struct file *file, struct error *err);
