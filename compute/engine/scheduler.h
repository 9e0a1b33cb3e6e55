/* Where a task should run, as pure functions. docs/architecture.md gives the rule. */
#pragma once

#include "compute/engine/cores.h"
#include "compute/engine/estimator.h"
#include "compute/executors/gpu/gpu.h"

/* The OpenMP executor is the first device. */
#define HOST_DEVICE 0

/* The first and the third are the device's; the others are always the host's. */
enum cost_stage { COST_DEVICE_DECODE, COST_DECODE, COST_RUN, COST_ENCODE, COST_STAGES };

/* Measured when a device opens. */
struct speeds {
    double compute; /* Its time as a multiple of the estimate. */
    double latency; /* Seconds for a run that does next to nothing. */
    double bus;     /* Bytes a second, either way. */
};

/* A device as one task finds it. */
struct device_snapshot {
    const struct device_info *info;
    bool ready;
    bool stalled;  /* Work on it is overdue. */
    bool excluded; /* The task has failed there, or would not fit. */
    struct speeds speeds;
    struct estimator estimators[COST_STAGES];
    double lane_wait;
};

struct load {
    const struct device_snapshot *devices;
    int device_count, cores;
    int tasks; /* Under way, with the one being placed. */
    double core_waits[CORE_CLASSES];
    double now;
};

/* One way of doing a task. Seconds are those of one AVX2 core, or of an H100. */
struct workload {
    int device;
    double seconds[COST_STAGES]; /* A device that does not decode has 0 for that. */
    double copied_bytes;
};

struct placement {
    double modelled[COST_STAGES]; /* What the estimators' ratios apply to. */
    double expected[COST_STAGES];
    int core_class;       /* Of its time on the cores. */
    double finish;        /* Seconds from now. */
    double cost;          /* The lowest wins. */
    double least_seconds; /* On an idle machine, with the benefit of every doubt. */
};

static inline int device_of_stage(int device, enum cost_stage stage)
{
    return stage == COST_DEVICE_DECODE || stage == COST_RUN ? device : HOST_DEVICE;
}

/* Bit i is set if device i may have a task that asks for `executor`, or NULL for auto. */
uint32_t scheduler_candidates(const struct load *load, const char *executor);

struct placement scheduler_price(const struct workload *workload, const struct load *load);
