/* Finds and opens CUDA devices. */
#include <stdio.h>
#include <stdlib.h>

#include "compute/executors/cuda/backend.h"
#include "compute/executors/gpu/memory.h"

/* A crowd of 12 MP jobs takes and returns about this much, and each cudaFree() stalls them all. */
#define LEAST_IDLE_LIMIT (2 * GIB)

/*
 * By default streams share 8 hardware queues, and a lane that shares one with a JPEG decoder stands
 * still behind its long walks. The variable must be set before any thread starts.
 */
__attribute__((constructor)) static void give_each_stream_a_queue(void)
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
}

static void describe(struct device_info *info, int ordinal)
{
    struct cudaDeviceProp properties = {0};
    int driver = 0;
    /* A device that cannot answer will say why when it is opened. */
    (void)cudaGetDeviceProperties(&properties, ordinal);
    (void)cudaDriverGetVersion(&driver);
    *info = (struct device_info){
        .executor = cuda_backend.executor,
        .vendor = VENDOR_NVIDIA,
        .is_gpu = true,
        .shares_memory = properties.integrated,
        .compute_units = properties.multiProcessorCount,
        .memory_bytes = properties.totalGlobalMem,
    };
    snprintf(info->id, sizeof info->id, "cuda:%u", (uint8_t)ordinal);
    snprintf(info->name, sizeof info->name, "%.127s", properties.name);
    snprintf(info->platform, sizeof info->platform, "CUDA, compute capability %d.%d",
             properties.major, properties.minor);
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d", driver / 1000, driver % 1000 / 10);
    snprintf(info->bus_id, sizeof info->bus_id, GPU_BUS_ID_FORMAT, properties.pciDomainID,
             properties.pciBusID, properties.pciDeviceID);
}

static void explain_absence(cudaError_t status, struct error *why)
{
    int driver = 0;
    (void)cudaDriverGetVersion(&driver);
    if (!driver)
        set_error(why, ERR_EXECUTOR_UNAVAILABLE, "no NVIDIA driver is installed");
    else if (status == cudaErrorInsufficientDriver)
        set_error(why, ERR_EXECUTOR_UNAVAILABLE,
                  "the NVIDIA driver supports CUDA %d, and this build needs CUDA %d: update it",
                  driver / 1000, CUDART_VERSION / 1000);
    else
        set_error(why, ERR_EXECUTOR_UNAVAILABLE, "%s (%s)%s", cudaGetErrorString(status),
                  cudaGetErrorName(status), cuda_advice(status));
}

static int discover(struct gpu_device **devices, int capacity, struct error *why_none)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || !count) {
        explain_absence(status == cudaSuccess ? cudaErrorNoDevice : status, why_none);
        return 0;
    }
    int found = 0;
    for (; found < min_int(count, capacity); found++) {
        struct cuda_device *device = calloc(1, sizeof *device);
        if (!device) {
            (void)fail_no_memory(why_none);
            break;
        }
        device->base.backend = &cuda_backend;
        device->ordinal = found;
        describe(&device->base.info, found);
        devices[found] = &device->base;
    }
    return found;
}

/* The driver loads a kernel, and compiles it if need be, when it is first asked about it. */
static bool load_kernels(struct gpu_device *device, struct error *err)
{
    for (int entry = 0; entry < GPU_ENTRY_COUNT; entry++) {
        const void *forms[] = {gpu_cuda_entry(entry), gpu_cuda_merged_entry(entry)};
        struct cudaFuncAttributes attributes;
        for (int i = 0; i < COUNT_OF(forms) && forms[i]; i++)
            if (!cuda_check(device, cudaFuncGetAttributes(&attributes, forms[i]),
                            "loading the kernels", err))
                return false;
    }
    return true;
}

static bool open_device(struct gpu_device *device, struct error *err)
{
    size_t available = 0;
    size_t total = 0;
    /* Without the flag, each waiting thread spins on a core. */
    return cuda_select(device, err) &&
           cuda_check(device, cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync),
                      "setting up the device", err) &&
           load_kernels(device, err) &&
           cuda_check(device, cudaMemGetInfo(&available, &total), "measuring memory", err) &&
           gpu_pool_open(device, available / 8 * 7, max_size(available / 4, LEAST_IDLE_LIMIT), err);
}

static void close_device(struct gpu_device *device)
{
    gpu_pool_close(device);
    free(cuda_device_of(device));
}

static void *allocate(struct gpu_device *device, size_t size, struct error *err)
{
    void *memory = NULL;
    bool ok = cuda_select(device, err) &&
              cuda_check(device, cudaMalloc(&memory, size), "allocating memory", err);
    return ok ? memory : NULL;
}

static void free_memory(struct gpu_device *device, void *handle)
{
    if (cudaSetDevice(cuda_device_of(device)->ordinal) == cudaSuccess)
        (void)cudaFree(handle);
}

const struct gpu_backend cuda_backend = {
    .executor = "cuda",
    .discover = discover,
    .open = open_device,
    .close = close_device,
    .open_lane = cuda_open_lane,
    .close_lane = cuda_close_lane,
    .allocate = allocate,
    .free = free_memory,
    .upload = cuda_upload,
    .download = cuda_download,
    .copy = cuda_copy,
    .launch = cuda_launch,
    .mark = cuda_mark,
    .wait = cuda_wait,
    .seconds_between = cuda_seconds_between,
    .cuda_stream = cuda_stream,
};
