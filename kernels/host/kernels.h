/* Declares each kernel and its CPU loops. A kernel takes the arguments of its kernels/maths file.
 */
#pragma once

#include "kernels/kernel.h"

#define KERNEL(name)                          \
    extern const struct kernel kernel_##name; \
    cpu_loop cpu_##name##_base, cpu_##name##_avx2, cpu_##name##_avx512;
#define GPU_ENTRY(name)
#include "kernels/list.h"
