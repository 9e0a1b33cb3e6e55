/* What the files of the OpenCL back end share. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "compute/executors/gpu/gpu.h"

struct opencl_device {
    struct gpu_device base;
    cl_device_id id;
    cl_context context;
    cl_program program;
    atomic_int waiters; /* Threads in opencl_wait(). */
};

static inline struct opencl_device *opencl_device_of(struct gpu_device *device)
{
    return CONTAINER_OF(device, struct opencl_device, base);
}

/* "CL_OUT_OF_RESOURCES". */
const char *opencl_status_name(cl_int status);

/* Whether a call succeeded. `doing` completes "opencl:0: ... failed". */
bool opencl_check(struct gpu_device *device, cl_int status, const char *doing, struct error *err);

/* As the back end's discover(), but it leaves each device's back end and executor unset. */
int opencl_discover(struct gpu_device **devices, int capacity, struct error *why_none);

/* The lane's part of struct gpu_backend. */
struct gpu_lane *opencl_open_lane(struct gpu_device *device, bool high_priority, struct error *err);
void opencl_close_lane(struct gpu_lane *lane);
bool opencl_upload(struct gpu_lane *lane, struct gpu_rows to, struct host_rows from,
                   size_t row_bytes, int rows, struct error *err);
bool opencl_download(struct gpu_lane *lane, struct host_rows to, struct gpu_rows from,
                     size_t row_bytes, int rows, struct error *err);
bool opencl_copy(struct gpu_lane *lane, struct gpu_rows to, struct gpu_rows from, size_t row_bytes,
                 int rows, struct error *err);
bool opencl_launch(struct gpu_lane *lane, const struct gpu_launch *launch, struct error *err);
bool opencl_mark(struct gpu_lane *lane, int mark, struct error *err);
bool opencl_wait(struct gpu_lane *lane, struct error *err);
double opencl_seconds_between(struct gpu_lane *lane, int first, int second);
