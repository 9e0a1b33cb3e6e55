/* Once the file that CUDA_TRAP_FILE names exists, every launch starts a kernel that traps. */
#include <stdlib.h>
#include <unistd.h>

static __global__ void trap()
{
    __trap();
}

extern "C" const void *__real_gpu_cuda_entry(int entry);

extern "C" const void *__wrap_gpu_cuda_entry(int entry)
{
    const char *trigger = getenv("CUDA_TRAP_FILE");
    return trigger && !access(trigger, F_OK) ? (const void *)trap : __real_gpu_cuda_entry(entry);
}
