/* What the files of the CUDA back end share. */
#pragma once

#include <cuda_runtime_api.h>

#include "compute/executors/gpu/gpu.h"
#include "compute/executors/gpu/staging.h"
#include "kernels/gpu/merged.h"

struct cuda_device {
    struct gpu_device base;
    int ordinal;
    atomic_int waiters; /* Threads in cuda_wait(). */
};

struct held_launches {
    enum gpu_entry entry;
    int wave;
    dim3 grid; /* Its z counts them. */
    struct merged_launches launches;
};

struct cuda_lane {
    struct gpu_lane base;
    cudaStream_t stream;
    cudaEvent_t marks[GPU_LANE_MARKS];
    struct staging staging;
    struct held_launches held;
};

static inline struct cuda_device *cuda_device_of(struct gpu_device *device)
{
    return CONTAINER_OF(device, struct cuda_device, base);
}

static inline struct cuda_lane *cuda_lane_of(struct gpu_lane *lane)
{
    return CONTAINER_OF(lane, struct cuda_lane, base);
}

/* Whether a call succeeded. `doing` completes "cuda:0: ... failed". */
bool cuda_check(struct gpu_device *device, cudaError_t status, const char *doing,
                struct error *err);

/* What a user can do about that status, after "; "; or "". */
const char *cuda_advice(cudaError_t status);

/* Makes it the calling thread's device. */
bool cuda_select(struct gpu_device *device, struct error *err);

/* Selects the lane's device, and starts what it holds back. It precedes every use of the stream. */
bool cuda_flush(struct gpu_lane *lane, struct error *err);

/* The lane's part of struct gpu_backend. */
struct gpu_lane *cuda_open_lane(struct gpu_device *device, bool high_priority, struct error *err);
void cuda_close_lane(struct gpu_lane *lane);
bool cuda_upload(struct gpu_lane *lane, struct gpu_rows to, struct host_rows from, size_t row_bytes,
                 int rows, struct error *err);
bool cuda_download(struct gpu_lane *lane, struct host_rows to, struct gpu_rows from,
                   size_t row_bytes, int rows, struct error *err);
bool cuda_copy(struct gpu_lane *lane, struct gpu_rows to, struct gpu_rows from, size_t row_bytes,
               int rows, struct error *err);
bool cuda_launch(struct gpu_lane *lane, const struct gpu_launch *launch, struct error *err);
bool cuda_mark(struct gpu_lane *lane, int mark, struct error *err);
bool cuda_wait(struct gpu_lane *lane, struct error *err);
double cuda_seconds_between(struct gpu_lane *lane, int first, int second);
bool cuda_stream(struct gpu_lane *lane, void **stream, struct error *err);
