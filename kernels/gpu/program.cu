#include "kernels/gpu/launch.h"
#include "program.h" /* Written by the build. */

const void *gpu_cuda_entry(enum gpu_entry entry)
{
    static const void *const entries[GPU_ENTRY_COUNT] = {
#define KERNEL(name)
#define GPU_ENTRY(name) (const void *)k_##name,
#include "kernels/list.h"
    };
    return entries[entry];
}
