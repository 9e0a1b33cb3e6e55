/*
 * CUDA and OpenCL behind one handful of calls. Failures are ERR_DEVICE_MEMORY, ERR_DEVICE or
 * ERR_DEVICE_LOST, and name the device and the driver's error.
 */
#pragma once

#include <strings.h>

#include "compute/base/image.h"
#include "compute/base/list.h"
#include "kernels/gpu/launch.h"

/* Rows start at multiples of this, and kernels may read and write the gap between them. */
#define GPU_ROW_ALIGNMENT 128
/* Readable bytes after every device buffer. */
#define GPU_BUFFER_SLACK 256
#define GPU_LANE_MARKS 4
/* Waking a thread costs more than short work takes, so a device's only waiter polls this long. */
#define GPU_SPIN_SECONDS 500e-6
#define GPU_BUS_ID_FORMAT "%04x:%02x:%02x" /* PCI domain, bus and device. */

enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };

struct device_info {
    char id[16]; /* "cuda:0" */
    const char *executor;
    char name[128], platform[128], driver[64];
    char bus_id[32]; /* Equal for one card under CUDA and OpenCL; "" if unknown. */
    unsigned vendor; /* By PCI's numbers; 0 if unknown. */
    bool is_gpu;
    bool shares_memory; /* Its memory is the host's. */
    bool integers_only; /* It lacks correctly rounded division or denormals. */
    int compute_units;
    size_t memory_bytes;
};

/* Whether `name` is the device's id or its executor, in any letter case. */
static inline bool device_is_named(const struct device_info *info, const char *name)
{
    return strcasecmp(name, info->executor) == 0 || strcasecmp(name, info->id) == 0;
}

/* What a job that computes in floats gets from a device that is integers_only. */
static inline bool fail_integers_only(const struct device_info *info, struct error *err)
{
    return fail(err, ERR_EXECUTOR_UNAVAILABLE,
                "%s lacks correctly rounded division or denormals, so it takes only jobs that are "
                "known to compute in integers, and this is none; use executor=auto or openmp",
                info->id);
}

/* Whether `name` is that executor, or has the form of an id of one of its devices. */
static inline bool name_is_of_executor(const char *name, const char *executor)
{
    size_t length = strlen(executor);
    return strncasecmp(name, executor, length) == 0 && (!name[length] || name[length] == ':');
}

/* A back end's device starts with this. Any thread may use it. */
struct gpu_device {
    const struct gpu_backend *backend;
    struct device_info info;
    struct gpu_pool *pool; /* Set while open. */
    double slowness; /* Its time over an H100's, measured before it serves; 0 if it was not. */
};

/* One in-order stream or queue, for one thread at a time. A back end's lane starts with this. */
struct gpu_lane {
    struct gpu_device *device;
};

/* Reference-counted device memory. Hold it until the work that uses it has been waited for. */
struct gpu_buffer {
    void *handle; /* A CUDA pointer or a cl_mem. */
    size_t size;
    struct gpu_device *device;
    /* Private. */
    atomic_int references;
    struct link by_age, in_class; /* While it is idle. */
};

/* A value, like struct image; a zeroed one is empty. */
struct gpu_image {
    struct gpu_buffer *buffer;
    struct shape shape; /* Of the whole image. */
    struct rect rect;   /* The part that the buffer holds, from its first byte. */
    size_t stride;
};

/* Rows of bytes in a device buffer or on the host. */
struct gpu_rows {
    struct gpu_buffer *buffer;
    size_t offset, stride;
};

struct host_rows {
    uint8_t *data;
    size_t stride;
    struct buffer *buffer; /* What `data` lies in, so that it can be pinned; may be NULL. */
};

struct gpu_launch {
    struct gpu_grid grid;
    struct gpu_buffer *buffers[GPU_BUFFER_ARGS];
    struct task_frame frame;
    const void *args;
    size_t args_size;
    /* If not 0, it needs nothing of the launches just before it that have the same number. */
    int wave;
};

struct gpu_backend {
    const char *executor;
    /* Lists up to `capacity` devices without opening them. With none, `why_none` says why. */
    int (*discover)(struct gpu_device **devices, int capacity, struct error *why_none);
    /* Makes the context and builds the programs; on a GPU, every kernel is then warm. */
    bool (*open)(struct gpu_device *device, struct error *err);
    /* Frees a device, open or not, once its lanes are closed and its buffers released. */
    void (*close)(struct gpu_device *device);

    struct gpu_lane *(*open_lane)(struct gpu_device *device, bool high_priority, struct error *err);
    void (*close_lane)(struct gpu_lane *lane);

    /* For the pool alone. */
    void *(*allocate)(struct gpu_device *device, size_t size, struct error *err);
    void (*free)(struct gpu_device *device, void *handle);

    /*
     * These only queue work. Host memory must stay as it is until wait() has returned, and a
     * download arrives only then. Call wait() after a failure too.
     */
    bool (*upload)(struct gpu_lane *lane, struct gpu_rows to, struct host_rows from,
                   size_t row_bytes, int rows, struct error *err);
    bool (*download)(struct gpu_lane *lane, struct host_rows to, struct gpu_rows from,
                     size_t row_bytes, int rows, struct error *err);
    bool (*copy)(struct gpu_lane *lane, struct gpu_rows to, struct gpu_rows from, size_t row_bytes,
                 int rows, struct error *err);
    bool (*launch)(struct gpu_lane *lane, const struct gpu_launch *launch, struct error *err);
    /* Has the device note the time when it gets here. `mark` is below GPU_LANE_MARKS. */
    bool (*mark)(struct gpu_lane *lane, int mark, struct error *err);

    /* Returns once the lane is idle, even when it reports a failure. */
    bool (*wait)(struct gpu_lane *lane, struct error *err);
    /* After wait(): the seconds between two marks. */
    double (*seconds_between)(struct gpu_lane *lane, int first, int second);

    /* NULL but for CUDA: selects the lane's device, and gives its stream for NVIDIA's libraries. */
    bool (*cuda_stream)(struct gpu_lane *lane, void **stream, struct error *err);
};

/* In a build without CUDA, cuda_backend discovers nothing and says so. */
extern const struct gpu_backend cuda_backend, opencl_backend;

/* Both queue a copy of the host buffer's `size` bytes. */
bool gpu_upload_buffer(struct gpu_lane *lane, struct gpu_buffer *to, size_t offset,
                       struct buffer *from, struct error *err);
bool gpu_download_buffer(struct gpu_lane *lane, struct buffer *to, struct gpu_buffer *from,
                         struct error *err);

/* Waits even if the work was not all `queued`, since the device may still be using its buffers. */
static inline bool gpu_settle(struct gpu_lane *lane, bool queued, struct error *err)
{
    struct error waiting;
    if (lane->device->backend->wait(lane, &waiting))
        return queued;
    *err = waiting;
    return false;
}

/* Unwritten memory from the device's pool. */
struct gpu_buffer *gpu_buffer_new(struct gpu_device *device, size_t size, struct error *err);

/* Both accept NULL. */
struct gpu_buffer *gpu_buffer_retain(struct gpu_buffer *buffer);
void gpu_buffer_release(struct gpu_buffer *buffer);

/* The most that an open device's pool will hold. Under CUDA it leaves out what others had taken. */
size_t gpu_memory_budget(const struct gpu_device *device);

struct buffer_pool_usage gpu_memory_usage(struct gpu_device *device);

/* Gives idle memory back to the driver until at most `keep` bytes of it are left. */
void gpu_memory_trim(struct gpu_device *device, size_t keep);

/* Room for the part `rect` of an image. */
bool gpu_image_new(struct gpu_image *image, struct gpu_device *device, struct shape shape,
                   struct rect rect, struct error *err);

struct gpu_image gpu_image_retain(const struct gpu_image *image);

/* Leaves it empty. */
void gpu_image_release(struct gpu_image *image);

/* The rows that start at pixel (x, y) of the whole image. */
struct gpu_rows gpu_image_rows(const struct gpu_image *image, int x, int y);
