/* The scheduler's choice, as pure functions of a job's workload and the devices' snapshots. */
#pragma once

#include "compute/engine/calibration.h"
#include "compute/executors/gpu/gpu.h"

/* Coding this brief is done on the spot by a job bound for a device, without waiting for a core. */
#define BRIEF_SECONDS 100e-6

/* The OpenMP executor is the first snapshot. */
#define HOST_DEVICE 0

/* What a job asks. Seconds are those of one AVX2 core or of an H100, as in plan_estimate(). */
struct workload {
    double input_decode_seconds, parts_decode_seconds; /* Shrink-on-load included. */
    double shrink; /* The fraction of the input's pixels that decoding on the CPU leaves. */
    double cpu_seconds, gpu_seconds;
    int launches;
    double input_bytes; /* Of `source_bytes`, those that a device's decoder would keep there. */
    double file_bytes, source_bytes, result_bytes;
    double encode_seconds;
    bool device_may_encode;
    bool names_executor; /* A device then decodes whatever it can, so that shrink-on-load never
                            varies. */
    uint64_t decode_kind, run_kind, encode_kind; /* Equal for work that behaves alike. */
};

/* Measured when a device opens. */
struct speeds {
    double compute; /* Its time as a multiple of the estimate. */
    double latency; /* Seconds for a run that does next to nothing. */
    double bus;     /* Bytes a second, either way. */
};

/* A device as one job finds it. */
struct device_snapshot {
    const struct device_info *info;
    bool ready;
    bool stalled;  /* Work on it is overdue. */
    bool excluded; /* The job has failed there, or would not fit. */
    struct speeds speeds;
    int lanes;
    double lane_wait;      /* Seconds until a lane is free. */
    double decode_seconds; /* Until its decoder would have the input; 0 if it would not. */
    bool has_room_to_decode, encodes_jpeg;
    double resident_bytes; /* Of the sources, those that need no upload. */
};

/* What sets the price of a second on a core: the delay that it causes other jobs. */
struct load {
    int cores;
    int waiting;    /* Jobs in line for one. */
    double jobs;    /* The most that were under way of late. */
    double feeding; /* The cores that serve the GPUs. */
};

struct situation {
    const struct device_snapshot *snapshots;
    int count;
    double core_wait; /* Seconds until a core is free. */
    int threads;      /* That the job would get if all jobs were on the cores. */
    bool crowded;     /* Other jobs are about, which slows every stage. */
    struct load load; /* Zeroed for a job that need not spare the cores. */
    const struct calibration *calibration;
    double now;
};

/* One stage of a placement. */
struct stage_cost {
    double seconds, modelled; /* With and without the calibration. */
    struct calibration_key key;
};

struct placement {
    int device; /* An index into the snapshots. */
    bool device_decodes, device_encodes;
    struct stage_cost decode, run,
        encode;               /* Decoding and encoding are what the CPU does of them. */
    struct stage_cost launch; /* Not a stage: the CPU time of a GPU's launches and waits. */
    double feeding;           /* What a GPU's job takes of the cores besides the stages. */
    double on_cores;          /* All that it takes of them. */
    double finish;            /* Seconds from now. */
};

/* Whether `name` is the device's id or its executor, in any letter case. */
bool device_is_named(const struct device_info *info, const char *name);

/* Whether `name` is that executor, or has the form of an id of one of its devices. */
bool name_is_of_executor(const char *name, const char *executor);

/* Bit i is set if snapshot i may have a job that asks for `executor`, or NULL for auto. */
uint32_t schedule_candidates(const struct device_snapshot *snapshots, int count,
                             const char *executor);

/*
 * True, with the placement, if the job stays on the host whatever the devices snapshot: it has no
 * other place, or is less work than feeding it to one. Tiny jobs would feel the cost of asking
 * them.
 */
bool schedule_on_host(const struct workload *workload, const struct situation *situation,
                      uint32_t candidates, struct placement *placement);

/*
 * The placement that finishes first among `candidates`, of which there is at least one, with the
 * time that it takes of the cores added at their price.
 */
struct placement schedule_placement(const struct workload *workload,
                                    const struct situation *situation, uint32_t candidates);
