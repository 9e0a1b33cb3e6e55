/* JPEG coding in a build without nvJPEG's header. */
#include "compute/executors/cuda/backend.h"

bool cuda_jpeg_open(struct gpu_device *device, struct buffer_pool *host_pool, struct error *why_not)
{
    (void)device;
    (void)host_pool;
    return fail(why_not, ERR_EXECUTOR_UNAVAILABLE,
                "this build has no nvJPEG: install it (libnvjpeg-dev) and build again");
}

void cuda_jpeg_close(struct gpu_device *device)
{
    (void)device;
}
