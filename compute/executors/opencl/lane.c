/* An OpenCL queue: copies, launches and waits. */
#include <stdlib.h>
#include <time.h>

#include "compute/base/clock.h"
#include "compute/executors/gpu/staging.h"
#include "compute/executors/opencl/backend.h"

#define NAP_NANOSECONDS 50000

struct opencl_lane {
    struct gpu_lane base;
    cl_command_queue queue;
    cl_kernel kernels[GPU_ENTRY_COUNT]; /* A kernel holds its arguments, so it cannot be shared. */
    cl_event marks[GPU_LANE_MARKS];
    cl_event end; /* A marker behind all that is queued, or NULL. Each costs as much as a launch. */
    cl_mem staging_buffer;
    struct staging staging;
};

static struct opencl_lane *lane_of(struct gpu_lane *lane)
{
    return CONTAINER_OF(lane, struct opencl_lane, base);
}

static void forget_event(cl_event *event)
{
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

/* For adding to it. */
static cl_command_queue queue_of(struct gpu_lane *lane)
{
    forget_event(&lane_of(lane)->end);
    return lane_of(lane)->queue;
}

static cl_int mark_end(struct opencl_lane *lane)
{
    return lane->end ? CL_SUCCESS : clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, &lane->end);
}

/* Mapping a buffer that the driver allocated is OpenCL's only way to page-locked memory. */
static cl_int map_staging(struct opencl_lane *lane, cl_context context)
{
    cl_int status = CL_SUCCESS;
    lane->staging_buffer =
        clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, STAGING_BYTES, NULL, &status);
    if (status == CL_SUCCESS)
        lane->staging.memory = clEnqueueMapBuffer(lane->queue, lane->staging_buffer, CL_TRUE,
                                                  CL_MAP_READ | CL_MAP_WRITE, 0, STAGING_BYTES, 0,
                                                  NULL, NULL, &status);
    return status;
}

struct gpu_lane *opencl_open_lane(struct gpu_device *device, bool high_priority, struct error *err)
{
    (void)high_priority; /* OpenCL 1.2 has no queue priorities. */
    struct opencl_device *owner = opencl_device_of(device);
    struct opencl_lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        (void)fail_no_memory(err);
        return NULL;
    }
    lane->base.device = device;
    cl_int status = CL_SUCCESS;
    lane->queue =
        clCreateCommandQueue(owner->context, owner->id, CL_QUEUE_PROFILING_ENABLE, &status);
    for (int entry = 0; status == CL_SUCCESS && entry < GPU_ENTRY_COUNT; entry++)
        lane->kernels[entry] = clCreateKernel(owner->program, gpu_entry_name(entry), &status);
    if (status == CL_SUCCESS)
        status = map_staging(lane, owner->context);
    if (opencl_check(device, status, "setting up a queue", err))
        return &lane->base;
    opencl_close_lane(&lane->base);
    return NULL;
}

void opencl_close_lane(struct gpu_lane *lane)
{
    struct opencl_lane *self = lane_of(lane);
    if (self->staging.memory) {
        clEnqueueUnmapMemObject(self->queue, self->staging_buffer, self->staging.memory, 0, NULL,
                                NULL);
        clFinish(self->queue);
    }
    if (self->staging_buffer)
        clReleaseMemObject(self->staging_buffer);
    for (int i = 0; i < GPU_LANE_MARKS; i++)
        forget_event(&self->marks[i]);
    forget_event(&self->end);
    for (int entry = 0; entry < GPU_ENTRY_COUNT && self->kernels[entry]; entry++)
        clReleaseKernel(self->kernels[entry]);
    if (self->queue)
        clReleaseCommandQueue(self->queue);
    free(self);
}

/* A copy as the rectangle calls take it; `bytes` is set if a plain call will do. */
struct extent {
    size_t region[3];
    size_t bytes;
};

static struct extent extent_of(size_t to_stride, size_t from_stride, size_t row_bytes, int rows)
{
    bool gapless = rows == 1 || (to_stride == row_bytes && from_stride == row_bytes);
    return (struct extent){{row_bytes, (size_t)rows, 1}, gapless ? row_bytes * (size_t)rows : 0};
}

struct origin {
    size_t at[3];
};

static struct origin origin_of(struct gpu_rows rows)
{
    return (struct origin){{rows.offset % rows.stride, rows.offset / rows.stride, 0}};
}

static const size_t host_origin[3] = {0};

bool opencl_upload(struct gpu_lane *lane, struct gpu_rows to, struct host_rows from,
                   size_t row_bytes, int rows, struct error *err)
{
    if (!row_bytes || !rows)
        return true;
    struct opencl_lane *self = lane_of(lane);
    staging_upload(&self->staging, &from, row_bytes, rows);
    struct extent extent = extent_of(to.stride, from.stride, row_bytes, rows);
    cl_int status =
        extent.bytes
            ? clEnqueueWriteBuffer(queue_of(lane), to.buffer->handle, CL_FALSE, to.offset,
                                   extent.bytes, from.data, 0, NULL, NULL)
            : clEnqueueWriteBufferRect(queue_of(lane), to.buffer->handle, CL_FALSE,
                                       origin_of(to).at, host_origin, extent.region, to.stride, 0,
                                       from.stride, 0, from.data, 0, NULL, NULL);
    return opencl_check(lane->device, status, "an upload", err);
}

bool opencl_download(struct gpu_lane *lane, struct host_rows to, struct gpu_rows from,
                     size_t row_bytes, int rows, struct error *err)
{
    if (!row_bytes || !rows)
        return true;
    struct opencl_lane *self = lane_of(lane);
    staging_download(&self->staging, &to, row_bytes, rows);
    struct extent extent = extent_of(to.stride, from.stride, row_bytes, rows);
    cl_int status =
        extent.bytes
            ? clEnqueueReadBuffer(queue_of(lane), from.buffer->handle, CL_FALSE, from.offset,
                                  extent.bytes, to.data, 0, NULL, NULL)
            : clEnqueueReadBufferRect(queue_of(lane), from.buffer->handle, CL_FALSE,
                                      origin_of(from).at, host_origin, extent.region, from.stride,
                                      0, to.stride, 0, to.data, 0, NULL, NULL);
    return opencl_check(lane->device, status, "a download", err);
}

bool opencl_copy(struct gpu_lane *lane, struct gpu_rows to, struct gpu_rows from, size_t row_bytes,
                 int rows, struct error *err)
{
    if (!row_bytes || !rows)
        return true;
    cl_command_queue queue = queue_of(lane);
    struct extent extent = extent_of(to.stride, from.stride, row_bytes, rows);
    cl_int status =
        extent.bytes ? clEnqueueCopyBuffer(queue, from.buffer->handle, to.buffer->handle,
                                           from.offset, to.offset, extent.bytes, 0, NULL, NULL)
                     : clEnqueueCopyBufferRect(queue, from.buffer->handle, to.buffer->handle,
                                               origin_of(from).at, origin_of(to).at, extent.region,
                                               from.stride, 0, to.stride, 0, 0, NULL, NULL);
    return opencl_check(lane->device, status, "a copy", err);
}

static cl_int set_arguments(cl_kernel kernel, const struct gpu_launch *launch)
{
    cl_int status = clSetKernelArg(kernel, GPU_BUFFER_ARGS, sizeof launch->frame, &launch->frame);
    if (status == CL_SUCCESS)
        status = clSetKernelArg(kernel, GPU_BUFFER_ARGS + 1, launch->args_size, launch->args);
    for (cl_uint i = 0; status == CL_SUCCESS && i < GPU_BUFFER_ARGS; i++) {
        cl_mem memory = launch->buffers[i] ? launch->buffers[i]->handle : NULL;
        status = clSetKernelArg(kernel, i, sizeof(cl_mem), &memory);
    }
    return status;
}

bool opencl_launch(struct gpu_lane *lane, const struct gpu_launch *launch, struct error *err)
{
    if (!launch->grid.groups_x || !launch->grid.groups_y)
        return true;
    struct opencl_lane *self = lane_of(lane);
    cl_kernel kernel = self->kernels[launch->grid.entry];
    const size_t group[2] = {GPU_GROUP_SIZE, 1};
    const size_t threads[2] = {(size_t)launch->grid.groups_x * GPU_GROUP_SIZE,
                               (size_t)launch->grid.groups_y};
    cl_int status = set_arguments(kernel, launch);
    if (status == CL_SUCCESS)
        status =
            clEnqueueNDRangeKernel(queue_of(lane), kernel, 2, NULL, threads, group, 0, NULL, NULL);
    return opencl_check(lane->device, status, "starting a kernel", err);
}

bool opencl_mark(struct gpu_lane *lane, int mark, struct error *err)
{
    struct opencl_lane *self = lane_of(lane);
    forget_event(&self->marks[mark]);
    cl_int status = mark_end(self);
    if (status == CL_SUCCESS)
        status = clRetainEvent(self->end);
    if (status == CL_SUCCESS)
        self->marks[mark] = self->end;
    return opencl_check(lane->device, status, "queueing a marker", err);
}

/* A GPU driver's own wait spins on a core for as long as the work takes. */
static void nap_until(struct opencl_device *device, cl_event event)
{
    double spin_until = clock_now() + GPU_SPIN_SECONDS;
    cl_int state = CL_QUEUED;
    atomic_fetch_add(&device->waiters, 1);
    while (clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) ==
               CL_SUCCESS &&
           state > CL_COMPLETE) {
        if (atomic_load(&device->waiters) > 1 || clock_now() > spin_until)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
    atomic_fetch_sub(&device->waiters, 1);
}

/* Unlike clFinish(), an event tells whether the commands before it failed. */
static cl_int await_marker(struct opencl_lane *lane)
{
    cl_int status = mark_end(lane);
    if (status != CL_SUCCESS)
        return status;
    if (lane->base.device->info.is_gpu && clFlush(lane->queue) == CL_SUCCESS)
        nap_until(opencl_device_of(lane->base.device), lane->end);
    status = clWaitForEvents(1, &lane->end);
    forget_event(&lane->end);
    return status;
}

bool opencl_wait(struct gpu_lane *lane, struct error *err)
{
    struct opencl_lane *self = lane_of(lane);
    cl_int work = await_marker(self);
    cl_int queue = clFinish(self->queue);
    cl_int status = queue != CL_SUCCESS ? queue : work;
    staging_finish(&self->staging, status == CL_SUCCESS);
    return opencl_check(lane->device, status, "the queued work", err);
}

static cl_ulong nanoseconds_at(cl_event mark)
{
    cl_ulong time = 0;
    if (mark)
        clGetEventProfilingInfo(mark, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
    return time;
}

double opencl_seconds_between(struct gpu_lane *lane, int first, int second)
{
    cl_ulong start = nanoseconds_at(lane_of(lane)->marks[first]);
    cl_ulong end = nanoseconds_at(lane_of(lane)->marks[second]);
    return start && end > start ? (double)(end - start) * 1e-9 : 0;
}
