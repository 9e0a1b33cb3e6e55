/*
 * How a back end starts a GPU kernel. Every entry point takes the same eight arguments:
 *
 *   0 dst, 1-3 src, 4 table, 5 tally   device buffers, each of which may be null
 *   6 struct task_frame, 7 the kernel's own arguments   by value
 *
 * and runs in groups of GPU_GROUP_SIZE x 1 threads.
 */
#pragma once

#include "kernels/gpu/group.h"
#include "kernels/task.h"

#define GPU_BUFFER_ARGS (TASK_INPUTS + 3)

enum gpu_entry {
#define KERNEL(name)
#define GPU_ENTRY(name) GPU_##name,
#include "kernels/list.h"
    GPU_ENTRY_COUNT
};

struct gpu_grid {
    enum gpu_entry entry;
    int groups_x, groups_y; /* groups_y is at most 65,535. */
};

#ifdef __cplusplus
extern "C" {
#endif

/* The entry point's name in gpu_opencl_source. */
const char *gpu_entry_name(enum gpu_entry entry);

/* The entry point for cudaLaunchKernel(). Only in builds with CUDA. */
const void *gpu_cuda_entry(enum gpu_entry entry);

/* All kernels as OpenCL C 1.2. Floats need correctly rounded divide and square root. */
extern const char gpu_opencl_source[];

#ifdef __cplusplus
}
#endif
