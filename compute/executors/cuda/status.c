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

const char *cuda_advice(cudaError_t status)
{
    switch (status) {
    case cudaErrorNoKernelImageForDevice:
        return "; this build has no code for the card, which can serve through NVIDIA's OpenCL "
               "driver, or in a build that is made beside it with CUDAARCHS=native";
    case cudaErrorUnsupportedPtxVersion:
        return "; the NVIDIA driver is older than the toolkit that made this build, so update it";
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
        return "; the NVIDIA driver's library and kernel module are of different versions, so "
               "restart the machine if the driver was updated";
    default:
        return "";
    }
}

bool cuda_check(struct gpu_device *device, cudaError_t status, const char *doing, struct error *err)
{
    if (status == cudaSuccess)
        return true;
    (void)cudaGetLastError();
    return fail(err, meaning(status), "%s: %s failed: %s (%s)%s", device->info.id, doing,
                cudaGetErrorString(status), cudaGetErrorName(status), cuda_advice(status));
}

bool cuda_select(struct gpu_device *device, struct error *err)
{
    return cuda_check(device, cudaSetDevice(cuda_device_of(device)->ordinal),
                      "selecting the device", err);
}
