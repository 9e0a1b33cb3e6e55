/*
 * Several small launches of one entry point as a single CUDA launch, with one layer of the grid for
 * each. A launch costs the host more than a small picture costs the device.
 */
#pragma once

#include "kernels/gpu/launch.h"

#define MERGED_LAUNCHES 16 /* They fill the 4 KiB that a kernel's parameters may have. */

struct merged_launch {
    u8 *buffers[GPU_BUFFER_ARGS];
    struct task_frame frame;
    i32 groups_x, groups_y;
    u64 args[7];
};

/* The only parameter of a merged entry point. */
struct merged_launches {
    struct merged_launch items[MERGED_LAUNCHES];
};

#ifdef __cplusplus
extern "C" {
#endif

/* For cudaLaunchKernel(). NULL if that entry point has no merged form. */
const void *gpu_cuda_merged_entry(enum gpu_entry entry);

#ifdef __cplusplus
}
#endif
