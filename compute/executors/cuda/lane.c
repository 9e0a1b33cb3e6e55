/* A CUDA stream: copies and waits. */
#include <stdlib.h>

#include "compute/base/clock.h"
#include "compute/executors/cuda/backend.h"

static bool create_stream(struct gpu_device *device, bool high_priority, cudaStream_t *stream,
                          struct error *err)
{
    /* Lower numbers go first, and the driver clamps them to its range. */
    int priority = high_priority ? -100 : 0;
    return cuda_select(device, err) &&
           cuda_check(device, cudaStreamCreateWithPriority(stream, cudaStreamNonBlocking, priority),
                      "creating a stream", err);
}

/* Returns once the stream is idle. */
static bool finish(struct gpu_device *device, cudaStream_t stream, struct error *err)
{
    atomic_int *waiters = &cuda_device_of(device)->waiters;
    cudaError_t status = cudaErrorNotReady;
    double spin_until = clock_now() + GPU_SPIN_SECONDS;
    atomic_fetch_add(waiters, 1);
    while (status == cudaErrorNotReady && atomic_load(waiters) == 1 && clock_now() < spin_until)
        status = cudaStreamQuery(stream);
    if (status != cudaSuccess)
        status = cudaStreamSynchronize(stream);
    atomic_fetch_sub(waiters, 1);
    return cuda_check(device, status, "the queued work", err);
}

static bool pin_pages(void *data, size_t size)
{
    if (cudaHostRegister(data, size, cudaHostRegisterPortable) == cudaSuccess)
        return true;
    (void)cudaGetLastError();
    return false;
}

static void unpin_pages(void *data)
{
    (void)cudaHostUnregister(data);
}

/* Page-locks a buffer that keeps coming back from its pool, for all devices. Accepts NULL. */
static bool pin(struct buffer *buffer)
{
    return buffer && buffer_pin_if_reused(buffer, pin_pages, unpin_pages);
}

struct gpu_lane *cuda_open_lane(struct gpu_device *device, bool high_priority, struct error *err)
{
    struct cuda_lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        (void)fail_no_memory(err);
        return NULL;
    }
    lane->base.device = device;
    void *staging = NULL;
    bool ok = create_stream(device, high_priority, &lane->stream, err) &&
              cuda_check(device, cudaMallocHost(&staging, STAGING_BYTES), "locking memory", err);
    lane->staging.memory = staging;
    for (int i = 0; ok && i < GPU_LANE_MARKS; i++)
        ok = cuda_check(device, cudaEventCreate(&lane->marks[i]), "creating an event", err);
    if (ok)
        return &lane->base;
    cuda_close_lane(&lane->base);
    return NULL;
}

void cuda_close_lane(struct gpu_lane *lane)
{
    struct cuda_lane *self = cuda_lane_of(lane);
    (void)cudaSetDevice(cuda_device_of(lane->device)->ordinal);
    for (int i = 0; i < GPU_LANE_MARKS && self->marks[i]; i++)
        (void)cudaEventDestroy(self->marks[i]);
    if (self->stream)
        (void)cudaStreamDestroy(self->stream);
    (void)cudaFreeHost(self->staging.memory);
    free(self);
}

/* Host and device share one address space. */
static struct host_rows address_of(struct gpu_rows rows)
{
    return (struct host_rows){(uint8_t *)rows.buffer->handle + rows.offset, rows.stride};
}

static bool queue_copy(struct gpu_lane *lane, struct host_rows to, struct host_rows from,
                       size_t row_bytes, int rows, enum cudaMemcpyKind kind, struct error *err)
{
    cudaStream_t stream = cuda_lane_of(lane)->stream;
    bool gapless = rows == 1 || (to.stride == row_bytes && from.stride == row_bytes);
    cudaError_t status =
        gapless ? cudaMemcpyAsync(to.data, from.data, row_bytes * (size_t)rows, kind, stream)
                : cudaMemcpy2DAsync(to.data, to.stride, from.data, from.stride, row_bytes,
                                    (size_t)rows, kind, stream);
    return cuda_check(lane->device, status, "a copy", err);
}

bool cuda_upload(struct gpu_lane *lane, struct gpu_rows to, struct host_rows from, size_t row_bytes,
                 int rows, struct error *err)
{
    if (!cuda_flush(lane, err))
        return false;
    if (!pin(from.buffer))
        staging_upload(&cuda_lane_of(lane)->staging, &from, row_bytes, rows);
    return queue_copy(lane, address_of(to), from, row_bytes, rows, cudaMemcpyHostToDevice, err);
}

bool cuda_download(struct gpu_lane *lane, struct host_rows to, struct gpu_rows from,
                   size_t row_bytes, int rows, struct error *err)
{
    if (!cuda_flush(lane, err))
        return false;
    if (!pin(to.buffer))
        staging_download(&cuda_lane_of(lane)->staging, &to, row_bytes, rows);
    return queue_copy(lane, to, address_of(from), row_bytes, rows, cudaMemcpyDeviceToHost, err);
}

bool cuda_copy(struct gpu_lane *lane, struct gpu_rows to, struct gpu_rows from, size_t row_bytes,
               int rows, struct error *err)
{
    return cuda_flush(lane, err) && queue_copy(lane, address_of(to), address_of(from), row_bytes,
                                               rows, cudaMemcpyDeviceToDevice, err);
}

bool cuda_mark(struct gpu_lane *lane, int mark, struct error *err)
{
    struct cuda_lane *self = cuda_lane_of(lane);
    return cuda_flush(lane, err) &&
           cuda_check(lane->device, cudaEventRecord(self->marks[mark], self->stream),
                      "recording an event", err);
}

bool cuda_wait(struct gpu_lane *lane, struct error *err)
{
    struct cuda_lane *self = cuda_lane_of(lane);
    bool is_queued = cuda_flush(lane, err);
    bool ok = finish(lane->device, self->stream, err) && is_queued;
    staging_finish(&self->staging, ok);
    return ok;
}

double cuda_seconds_between(struct gpu_lane *lane, int first, int second)
{
    struct cuda_lane *self = cuda_lane_of(lane);
    float milliseconds = 0;
    if (cudaEventElapsedTime(&milliseconds, self->marks[first], self->marks[second]) != cudaSuccess)
        (void)cudaGetLastError();
    return milliseconds * 1e-3;
}

bool cuda_stream(struct gpu_lane *lane, void **stream, struct error *err)
{
    *stream = cuda_lane_of(lane)->stream;
    return cuda_flush(lane, err);
}
