#include "kernels/gpu/launch.h"

const char *gpu_entry_name(enum gpu_entry entry)
{
    static const char *const names[GPU_ENTRY_COUNT] = {
#define KERNEL(name)
#define GPU_ENTRY(name) "k_" #name,
#include "kernels/list.h"
    };
    return names[entry];
}
