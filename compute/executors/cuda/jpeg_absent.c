/* JPEG coding in a build without nvJPEG's header. */
#include "compute/executors/cuda/backend.h"

bool cuda_jpeg_open(struct cuda_device *device, struct error *why_not)
{
    (void)device;
    return fail(why_not, ERR_EXECUTOR_UNAVAILABLE,
                "this build has no nvJPEG: install it (libnvjpeg-dev) and build again");
}

void cuda_jpeg_close(struct cuda_device *device)
{
    (void)device;
}
