/* What the engine tells of itself and its devices. */
#pragma once

#include "compute/base/histogram.h"
#include "compute/executors/gpu/codec.h"
#include "compute/job/result.h"
#include "compute/sandbox/sandbox.h"

#define MAX_DEVICES 32

enum device_state {
    DEVICE_STARTING,
    DEVICE_READY,
    DEVICE_DISABLED, /* Not among the `executors`. */
    DEVICE_FAILED,   /* It did not open, or gave a wrong answer at start. */
    DEVICE_LOST,     /* Retired while serving. */
};

struct codec_status {
    const struct codec *format; /* NULL in a place that is not used. */
    uint64_t decodes, encodes;
};

struct device_status {
    struct device_info info;
    enum device_state state;
    char why[512]; /* For one that is not ready. */
    struct codec_status codecs[MAX_GPU_CODECS];
    uint64_t jobs, failures; /* Each input of a batch counts. */
    uint64_t fallbacks;      /* Jobs that left it to finish elsewhere. */
    size_t memory_used;
    struct histogram stages[STAGE_COUNT];
};

struct engine_status {
    struct device_status devices[MAX_DEVICES];
    int device_count;
    /* Executors that found no device. */
    struct {
        const char *executor;
        char why[512];
    } missing[2];
    int missing_count;

    int queued, running;
    uint64_t planned_calls;
    size_t memory_reserved, memory_idle;
    struct store_usage store;
    struct sandbox_status sandbox;
};

/* Zeroed if the device does not code that format. */
static inline struct codec_status device_codec(const struct device_status *device,
                                               const struct codec *format)
{
    for (int i = 0; i < MAX_GPU_CODECS; i++)
        if (device->codecs[i].format == format)
            return device->codecs[i];
    return (struct codec_status){0};
}
