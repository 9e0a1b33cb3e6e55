/* The kernels for filters, geometry and tone. Each takes the arguments of its kernels/maths file.
 */
#pragma once

#include "kernels/kernel.h"

extern const struct kernel kernel_box, kernel_convolve, kernel_filter, kernel_gather, kernel_harris,
    kernel_peaks, kernel_point, kernel_pool, kernel_resample, kernel_unsharp, kernel_warp;

DECLARE_CPU_TIERS(cpu_box);
DECLARE_CPU_TIERS(cpu_convolve);
DECLARE_CPU_TIERS(cpu_filter);
DECLARE_CPU_TIERS(cpu_gather);
DECLARE_CPU_TIERS(cpu_harris);
DECLARE_CPU_TIERS(cpu_peaks);
DECLARE_CPU_TIERS(cpu_point);
DECLARE_CPU_TIERS(cpu_pool);
DECLARE_CPU_TIERS(cpu_resample);
DECLARE_CPU_TIERS(cpu_unsharp);
DECLARE_CPU_TIERS(cpu_warp);
