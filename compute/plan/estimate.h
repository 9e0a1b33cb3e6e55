/* What running a plan takes. */
#pragma once

#include "compute/plan/plan.h"

struct plan_estimate {
    double cpu_seconds; /* On one AVX2 core. */
    double gpu_seconds; /* On an H100, without launches and copies. */
    int launches;
    size_t source_bytes, result_bytes; /* What crosses the bus, unless it is on the device. */
    size_t host_bytes; /* Working memory on the CPU, with the result but without the plan. */
    size_t device_bytes;
    bool uses_floats; /* Also if that is not known yet. */
};

/* Whether any of the steps so far needs correctly rounded division and denormals on a device. */
bool plan_uses_floats(const struct plan *plan);

/* For the part `rect` of a step, with at most `threads` threads on the CPU. */
struct plan_estimate plan_estimate_step(const struct plan *plan, const struct step *step,
                                        struct rect rect, int threads);

/* Likewise for the result, with the forecast of any calls that are not planned yet. */
struct plan_estimate plan_estimate(const struct plan *plan, struct rect rect, int threads);
