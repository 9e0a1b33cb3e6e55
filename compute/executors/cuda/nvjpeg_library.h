/*
 * nvJPEG, loaded at run time so that the daemon also starts without it. Its destructors abort the
 * process when CUDA fails them, so the objects of a lost device are never destroyed.
 */
#pragma once

#include <nvjpeg.h>

#include "compute/executors/cuda/backend.h"

/* The library as one device uses it. Any thread may, once it has selected the device. */
struct nvjpeg {
    struct gpu_device *device;
    nvjpegHandle_t handle;
    nvjpegHandle_t hardware; /* NULL unless the device has decoding engines. */
    int engine_count;
    nvjpegDevAllocator_t device_allocator;
    nvjpegPinnedAllocator_t host_allocator;
#define NVJPEG_CALL(name) __typeof__ (&nvjpeg##name)(name);
#include "compute/executors/cuda/nvjpeg_calls.h"
#undef NVJPEG_CALL
};

/* `nv` starts zeroed. Close it after a failure too. */
bool nvjpeg_open(struct nvjpeg *nv, struct gpu_device *device, struct error *err);
void nvjpeg_close(struct nvjpeg *nv);

/* Whether a call succeeded. `doing` completes "cuda:0: ... failed". */
bool nvjpeg_check(const struct nvjpeg *nv, nvjpegStatus_t status, const char *doing,
                  struct error *err);

/* Waits for the stream, whatever `status` the calls that filled it gave, and checks both. */
bool nvjpeg_finish(const struct nvjpeg *nv, nvjpegStatus_t status, cudaStream_t stream,
                   const char *doing, struct error *err);

static inline nvjpegImage_t nvjpeg_image(const struct gpu_image *image)
{
    return (nvjpegImage_t){{image->buffer->handle}, {image->stride}};
}

static inline nvjpegOutputFormat_t nvjpeg_output_format(const struct gpu_image *image)
{
    return has_color(image->shape.channels) ? NVJPEG_OUTPUT_RGBI : NVJPEG_OUTPUT_Y;
}
