/* The engine owns the devices, the store and the budgets, and runs jobs. Any thread may call. */
#pragma once

#include "compute/base/arena.h"
#include "compute/engine/job.h"
#include "compute/executors/gpu/gpu.h"
#include "kernels/isa.h"

#define MAX_DEVICES 32

/* The engine keeps the strings. */
struct engine_settings {
    const char *const *executors; /* Executors or device ids, ended by NULL. None: all. */
    const char *const *require;   /* Likewise. None: no workload. */
    enum isa isa;                 /* The highest tier to use. */
    int threads, queue;
    size_t memory, store_memory;
    double timeout, store_ttl; /* Seconds. */
    int64_t max_pixels;
    int max_dabs;
    unsigned formats;      /* As in struct codec_env. */
    const char *asset_dir; /* May be NULL. */
};

enum device_state {
    DEVICE_STARTING,
    DEVICE_READY,
    DEVICE_DISABLED, /* Not among the `executors`. */
    DEVICE_FAILED,   /* It did not open, or gave a wrong answer at start. */
    DEVICE_LOST,     /* Retired while serving. */
};

/* Bucket i counts durations up to histogram_bounds[i] that no earlier bucket holds. */
#define HISTOGRAM_BUCKETS 16
extern const double histogram_bounds[HISTOGRAM_BUCKETS]; /* The last is infinite. */

struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
    double sum;
};

void histogram_add(struct histogram *histogram, double seconds);

struct device_status {
    struct device_info info;
    enum device_state state;
    char why[512]; /* For one that is not ready. */
    bool codes_jpeg;
    uint64_t jobs, failures;
    uint64_t fallbacks; /* Jobs that left it to finish elsewhere. */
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
    uint64_t gpu_decodes, gpu_encodes;
    size_t memory_reserved, memory_idle;
    size_t store_bytes;
    int store_images;
};

/* Returns once the CPU serves; other devices open in the background. */
struct engine *engine_open(const struct engine_settings *settings, struct error *err);

/* Waits until no device is still starting. */
void engine_await_devices(struct engine *engine);

/*
 * Finishes every accepted job, then frees everything. False if a call hangs: then nothing is freed,
 * and the settings and the jobs' callbacks may still be used.
 */
bool engine_close(struct engine *engine);

/* For /health and /ready; the error says what is wrong. Neither waits for a job or a device. */
bool engine_is_healthy(struct engine *engine, struct error *why_not);
bool engine_is_ready(struct engine *engine, struct error *why_not);

void engine_status(struct engine *engine, struct engine_status *status);

/* Whether a job would be accepted now, so that a refusal need not wait for its body. */
bool engine_has_room(struct engine *engine, bool high_priority, struct error *err);

/* Never blocks. After a refusal (ERR_OVERLOADED), none of the job's callbacks is called. */
bool engine_submit(struct engine *engine, struct job *job, struct error *err);

/* The pool for bodies and answers. */
struct buffer_pool *engine_pool(struct engine *engine);

/* Counts a body against its share of the memory budget; never blocks. */
bool engine_reserve_body(struct engine *engine, size_t bytes, struct error *err);

/* Counts an answer that has been made but not yet sent. */
void engine_charge_answer(struct engine *engine, size_t bytes);

/* Each gives back what the matching call above took. */
void engine_return_body(struct engine *engine, size_t bytes);
void engine_return_answer(struct engine *engine, size_t bytes);

/* A group's images, by name, in `arena`. */
bool engine_list_group(struct engine *engine, const char *group, struct arena *arena,
                       struct stored_info **images, int *count, struct error *err);
