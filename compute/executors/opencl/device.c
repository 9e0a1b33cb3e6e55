/* Opens an OpenCL device: its context, its program and its memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compute/base/log.h"
#include "compute/executors/gpu/memory.h"
#include "compute/executors/opencl/backend.h"

#include <CL/cl_ext.h>

/* What a device lacks to run any kernel, or NULL. */
static const char *missing_ability(cl_device_id id)
{
    cl_bool little_endian = CL_FALSE;
    size_t group_size = 0;
    clGetDeviceInfo(id, CL_DEVICE_ENDIAN_LITTLE, sizeof little_endian, &little_endian, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group_size, &group_size, NULL);
    if (!little_endian)
        return "little-endian memory";
    if (group_size < GPU_GROUP_SIZE)
        return "large enough work groups";
    return NULL;
}

/* The whole log goes to the daemon's log, and its start into the error. */
static void report_build_log(struct opencl_device *device, struct error *err)
{
    size_t size = 0;
    clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = calloc(1, size + 1);
    if (!text)
        return;
    clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    struct error cause = *err;
    if (*text)
        set_error(err, cause.code, "%s: %s", cause.detail, text);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        log_error("%s: build log: %s", device->base.info.id, line);
    free(text);
}

/* The kernels' PTX needs Turing. Any other driver leaves these queries unanswered. */
static bool takes_ptx(cl_device_id id)
{
    cl_uint major = 0, minor = 0;
    clGetDeviceInfo(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
    clGetDeviceInfo(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof minor, &minor, NULL);
    return 10 * major + minor >= 75;
}

static bool build_program(struct opencl_device *device, struct error *err)
{
    cl_int status = CL_SUCCESS;
    const char *source = gpu_opencl_source;
    device->program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_check(&device->base, status, "creating the program", err))
        return false;
    char options[128];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w%s%s",
             takes_ptx(device->id) ? " -DHAVE_PTX" : "",
             device->base.info.integers_only ? "" : " -cl-fp32-correctly-rounded-divide-sqrt");
    status = clBuildProgram(device->program, 1, &device->id, options, NULL, NULL);
    if (opencl_check(&device->base, status, "building the kernels", err))
        return true;
    report_build_log(device, err);
    return false;
}

/* Some drivers build a kernel that they cannot start. An unanswered query passes. */
static bool check_kernel(struct opencl_device *device, const char *name, struct error *err)
{
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(device->program, name, &status);
    if (!opencl_check(&device->base, status, "creating a kernel", err))
        return false;
    cl_ulong has = CL_ULONG_MAX, needs = 0;
    size_t threads = GPU_GROUP_SIZE;
    clGetDeviceInfo(device->id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof has, &has, NULL);
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof needs, &needs,
                             NULL);
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads,
                             &threads, NULL);
    clReleaseKernel(kernel);
    if (needs > has)
        return fail(err, ERR_DEVICE, "%s has %zu bytes of local memory, and %s needs %zu",
                    device->base.info.id, (size_t)has, name, (size_t)needs);
    return threads >= GPU_GROUP_SIZE ||
           fail(err, ERR_DEVICE, "%s can run %s in groups of %zu threads, and it needs %d",
                device->base.info.id, name, threads, GPU_GROUP_SIZE);
}

static bool check_kernels(struct opencl_device *device, struct error *err)
{
    for (int entry = 0; entry < GPU_ENTRY_COUNT; entry++)
        if (!check_kernel(device, gpu_entry_name(entry), err))
            return false;
    return true;
}

static bool open_device(struct gpu_device *device, struct error *err)
{
    struct opencl_device *self = opencl_device_of(device);
    const char *missing = missing_ability(self->id);
    if (missing)
        return fail(err, ERR_DEVICE, "%s lacks %s, which the kernels need", device->info.id,
                    missing);
    cl_int status = CL_SUCCESS;
    self->context = clCreateContext(NULL, 1, &self->id, NULL, NULL, &status);
    size_t memory = device->info.memory_bytes;
    return opencl_check(device, status, "creating a context", err) && build_program(self, err) &&
           check_kernels(self, err) && gpu_pool_open(device, memory / 8 * 7, memory / 8, err);
}

static void close_device(struct gpu_device *device)
{
    struct opencl_device *self = opencl_device_of(device);
    gpu_pool_close(device);
    if (self->program)
        clReleaseProgram(self->program);
    if (self->context)
        clReleaseContext(self->context);
    free(self);
}

static void *allocate(struct gpu_device *device, size_t size, struct error *err)
{
    cl_int status = CL_SUCCESS;
    cl_mem memory =
        clCreateBuffer(opencl_device_of(device)->context, CL_MEM_READ_WRITE, size, NULL, &status);
    if (opencl_check(device, status, "allocating memory", err))
        return memory;
    if (status == CL_OUT_OF_RESOURCES)
        err->code = ERR_DEVICE_MEMORY;
    return NULL;
}

static void free_memory(struct gpu_device *device, void *handle)
{
    (void)device;
    clReleaseMemObject(handle);
}

static int discover(struct gpu_device **devices, int capacity, struct error *why_none)
{
    int count = opencl_discover(devices, capacity, why_none);
    for (int i = 0; i < count; i++) {
        devices[i]->backend = &opencl_backend;
        devices[i]->info.executor = opencl_backend.executor;
    }
    return count;
}

const struct gpu_backend opencl_backend = {
    .executor = "opencl",
    .discover = discover,
    .open = open_device,
    .close = close_device,
    .open_lane = opencl_open_lane,
    .close_lane = opencl_close_lane,
    .allocate = allocate,
    .free = free_memory,
    .upload = opencl_upload,
    .download = opencl_download,
    .copy = opencl_copy,
    .launch = opencl_launch,
    .mark = opencl_mark,
    .wait = opencl_wait,
    .seconds_between = opencl_seconds_between,
};
