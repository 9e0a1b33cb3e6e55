#include "kernels/gpu/launch.h"

const char *gpu_entry_name(enum gpu_entry entry)
{
    static const char *const names[GPU_ENTRY_COUNT] = {
#define GPU_ENTRY(name) "k_" #name,
#include "kernels/gpu/entries.h"
#undef GPU_ENTRY
    };
    return names[entry];
}
