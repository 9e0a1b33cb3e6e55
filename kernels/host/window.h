/* What the hosts of the median and morphology kernels share. */
#pragma once

#include "kernels/kernel.h"

/* The CPU's memory for that many lines. */
size_t window_scratch(const struct task *task, int lines, int radius);

/* A kernel's entry points: two that use window_load(), and one that uses window3_load(). */
struct window_entries {
    enum gpu_entry integers, floats, bytes3;
};

struct gpu_grid window_grid(struct window_entries entries, const struct task *task, int radius);
