/* The CUDA back end of a build without CUDA. */
#include "compute/executors/gpu/gpu.h"

static int discover_nothing(struct gpu_device **devices, int capacity, struct error *why_none)
{
    (void)devices;
    (void)capacity;
    set_error(why_none, ERR_EXECUTOR_UNAVAILABLE,
              "this build has no CUDA: install NVIDIA's CUDA toolkit, put nvcc on PATH and build "
              "again (with RASTERD_CUDA on)");
    return 0;
}

const struct gpu_backend cuda_backend = {.executor = "cuda", .discover = discover_nothing};
