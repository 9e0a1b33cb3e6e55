/* What nvJPEG adds to a CUDA device's JPEG coding: the encoder, and the card's engines. */
#include <stdlib.h>

#include "compute/base/log.h"
#include "compute/executors/cuda/jpeg_encoder.h"
#include "compute/executors/cuda/jpeg_engines.h"
#include "compute/executors/gpu/jpeg_trial.h"

struct cuda_jpeg {
    struct nvjpeg nv;
    struct jpeg_encoders encoders;
};

static bool encode(struct gpu_jpeg *jpeg, struct gpu_lane *lane, const struct gpu_image *image,
                   const struct encode_options *options, struct file *file, struct error *err)
{
    (void)jpeg;
    return jpeg_encoders_encode(&cuda_device_of(lane->device)->nvjpeg->encoders, lane, image,
                                options, file, err);
}

bool cuda_jpeg_open(struct cuda_device *device, struct error *why_not)
{
    struct jpeg_decoders *decoders = &device->decoders;
    struct cuda_jpeg *jpeg = device->nvjpeg = calloc(1, sizeof *jpeg);
    if (!jpeg)
        return fail_no_memory(why_not);
    jpeg_encoders_init(&jpeg->encoders, &jpeg->nv, decoders->host_pool);
    decoders->base.encode = encode;
    if (!nvjpeg_open(&jpeg->nv, &device->base, why_not) ||
        !jpeg_try_encoder(&device->base, decoders->host_pool, why_not)) {
        decoders->base.encode = NULL;
        return false;
    }
    const char *id = device->base.info.id;
    struct error err;
    if (jpeg->nv.engine_count &&
        !jpeg_decoders_add_engines(decoders, engine_decoder(&jpeg->nv), &err))
        log_warning("%s cannot use its JPEG engines: %s", id, err.detail);
    log_info("%s codes JPEG, and decodes with %d engines and its shaders", id,
             decoders->engines ? jpeg->nv.engine_count : 0);
    return true;
}

void cuda_jpeg_close(struct cuda_device *device)
{
    if (!device->nvjpeg)
        return;
    (void)cudaSetDevice(device->ordinal);
    jpeg_encoders_destroy(&device->nvjpeg->encoders);
    nvjpeg_close(&device->nvjpeg->nv);
    free(device->nvjpeg);
}
