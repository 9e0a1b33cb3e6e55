/*
 * Preloaded into the daemon, this makes every OpenCL device look like a fast GPU, and lets a test
 * break it. OPENCL_SHIM names a folder. While that holds a file called like one of the stages
 * below, the stage's calls do what the file says:
 *
 *   a number   return that status without doing the work (0 is a silent fault)
 *   hang       block until the file is gone
 *   crash      end the process with SIGSEGV
 *
 * Other files change what the devices report:
 *
 *   local_memory   this many bytes of it
 *   largest_buffer no memory for a buffer of more bytes than this
 *   plain_floats   neither correctly rounded division nor denormals
 *   integrated     memory that is the host's
 *   slow           times that are too long by as much as they are otherwise too short
 *
 * Each fault, upload, download and launch adds a line to the file `trace`.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define CLOCK_FACTOR 10000
#define EXACT_DIVISION " -cl-fp32-correctly-rounded-divide-sqrt"

static int open_in_folder(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("OPENCL_SHIM"), name);
    return open(path, flags | O_CLOEXEC, 0600);
}

static void trace(const char *what, size_t amount)
{
    int file = open_in_folder("trace", O_WRONLY | O_APPEND | O_CREAT);
    if (file >= 0) {
        dprintf(file, "%s %zu\n", what, amount);
        close(file);
    }
}

static bool read_order(const char *stage, char order[16])
{
    int file = open_in_folder(stage, O_RDONLY);
    if (file < 0)
        return false;
    memset(order, 0, 16);
    bool found = read(file, order, 15) > 0;
    close(file);
    return found;
}

static bool is_ordered(const char *name)
{
    char order[16];
    return read_order(name, order);
}

/* Whether the call is to be left out, and then what it returns. */
static bool breaks(const char *stage, cl_int *status)
{
    char order[16];
    if (!read_order(stage, order))
        return false;
    trace("fault", 1);
    if (strcmp(order, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while (strcmp(order, "hang") == 0) {
        usleep(20000);
        if (!read_order(stage, order))
            return false;
    }
    *status = (cl_int)strtol(order, NULL, 10);
    return true;
}

static bool traces_and_breaks(const char *stage, size_t amount, cl_int *status)
{
    trace(stage, amount);
    return breaks(stage, status);
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    cl_int status;
    if (breaks("discover", &status))
        return status;
    return REAL(clGetPlatformIDs)(num_entries, platforms, num_platforms);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    cl_int status = REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                          param_value_size_ret);
    char order[16];
    if (!param_value)
        return status;
    if (param_name == CL_DEVICE_TYPE)
        *(cl_device_type *)param_value = CL_DEVICE_TYPE_GPU;
    if (param_name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)param_value = is_ordered("integrated");
    if (param_name == CL_DEVICE_LOCAL_MEM_SIZE && read_order("local_memory", order))
        *(cl_ulong *)param_value = strtoul(order, NULL, 10);
    if (param_name == CL_DEVICE_SINGLE_FP_CONFIG && is_ordered("plain_floats"))
        *(cl_device_fp_config *)param_value = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    return status;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
                               size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    cl_int status = REAL(clGetEventProfilingInfo)(event, param_name, param_value_size, param_value,
                                                  param_value_size_ret);
    cl_ulong *time = param_value;
    if (status == CL_SUCCESS && time)
        *time = is_ordered("slow") ? *time * CLOCK_FACTOR : *time / CLOCK_FACTOR;
    return status;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *),
                      void *user_data)
{
    cl_int status;
    if (breaks("build", &status))
        return status;
    bool is_plain = is_ordered("plain_floats");
    if (is_plain && strstr(options, EXACT_DIVISION))
        return CL_INVALID_BUILD_OPTIONS;
    /* With the options of any other run, the driver finds the program in its cache. */
    char usual[256];
    snprintf(usual, sizeof usual, "%s%s", options, is_plain ? EXACT_DIVISION : "");
    return REAL(clBuildProgram)(program, num_devices, device_list, usual, pfn_notify, user_data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    char order[16];
    if (breaks("allocate", errcode_ret))
        return NULL;
    if (read_order("largest_buffer", order) && size > strtoul(order, NULL, 10)) {
        trace("fault", 1);
        *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    return REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
}

/* The rest have long lists of parameters, which are only passed on. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define EVENTS cl_uint count, const cl_event *after, cl_event *event
#define PITCHES size_t row_a, size_t slice_a, size_t row_b, size_t slice_b
#define REGION const size_t *origin_a, const size_t *origin_b, const size_t *region, PITCHES
#define PASS_EVENTS count, after, event
#define PASS_REGION origin_a, origin_b, region, row_a, slice_a, row_b, slice_b

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool blocks, size_t offset,
                            size_t size, const void *from, EVENTS)
{
    cl_int status;
    if (traces_and_breaks("upload", size, &status))
        return status;
    return REAL(clEnqueueWriteBuffer)(queue, to, blocks, offset, size, from, PASS_EVENTS);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem to, cl_bool blocks, REGION,
                                const void *from, EVENTS)
{
    cl_int status;
    if (traces_and_breaks("upload", region[0] * region[1], &status))
        return status;
    return REAL(clEnqueueWriteBufferRect)(queue, to, blocks, PASS_REGION, from, PASS_EVENTS);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool blocks, size_t offset,
                           size_t size, void *to, EVENTS)
{
    cl_int status;
    if (traces_and_breaks("download", size, &status))
        return status;
    return REAL(clEnqueueReadBuffer)(queue, from, blocks, offset, size, to, PASS_EVENTS);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem from, cl_bool blocks, REGION,
                               void *to, EVENTS)
{
    cl_int status;
    if (traces_and_breaks("download", region[0] * region[1], &status))
        return status;
    return REAL(clEnqueueReadBufferRect)(queue, from, blocks, PASS_REGION, to, PASS_EVENTS);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, REGION, EVENTS)
{
    cl_int status;
    if (breaks("copy", &status))
        return status;
    return REAL(clEnqueueCopyBufferRect)(queue, from, to, PASS_REGION, PASS_EVENTS);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *threads, const size_t *group,
                              EVENTS)
{
    cl_int status;
    if (traces_and_breaks("launch", 1, &status))
        return status;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, threads, group,
                                        PASS_EVENTS);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    cl_int status;
    return breaks("wait", &status) ? status : REAL(clWaitForEvents)(count, events);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
