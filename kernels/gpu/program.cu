#include "kernels/gpu/launch.h"
#include "kernels/gpu/program.h"

const void *gpu_cuda_entry(enum gpu_entry entry)
{
    static const void *const entries[GPU_ENTRY_COUNT] = {
#define GPU_ENTRY(name) (const void *)k_##name,
#include "kernels/gpu/entries.h"
#undef GPU_ENTRY
    };
    return entries[entry];
}
