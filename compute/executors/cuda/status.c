/* What CUDA's errors mean for a job and for its device. */
#include "compute/executors/cuda/backend.h"

static enum error_code meaning(cudaError_t status)
{
    switch (status) {
    case cudaErrorMemoryAllocation:
        return ERR_DEVICE_MEMORY;
    /* After any of these, every call fails until the process restarts. */
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorContextIsDestroyed:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorDevicesUnavailable:
    case cudaErrorNoDevice:
    case cudaErrorCudartUnloading:
        return ERR_DEVICE_LOST;
    default:
        return ERR_DEVICE;
    }
}

bool cuda_check(struct gpu_device *device, cudaError_t status, const char *doing, struct error *err)
{
    if (status == cudaSuccess)
        return true;
    (void)cudaGetLastError();
    return fail(err, meaning(status), "%s: %s failed: %s (%s)", device->info.id, doing,
                cudaGetErrorString(status), cudaGetErrorName(status));
}

bool cuda_select(struct gpu_device *device, struct error *err)
{
    return cuda_check(device, cudaSetDevice(cuda_device_of(device)->ordinal),
                      "selecting the device", err);
}
