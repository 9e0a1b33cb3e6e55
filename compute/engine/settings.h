/* What the engine is opened with. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "compute/sandbox/sandbox.h"
#include "kernels/isa.h"

/* The engine keeps the strings. */
struct engine_settings {
    const char *const *executors; /* Executors or device ids, ended by NULL. None: all. */
    const char *const *require;   /* Likewise. None: no workload. */
    enum isa isa;                 /* The highest tier to use. */
    bool nvdec;                   /* Whether CUDA devices may decode HEIC. */
    int threads, queue;
    size_t memory, store_memory;
    double timeout, store_ttl; /* Seconds. */
    int64_t max_pixels;
    int max_dabs, max_frames;
    unsigned formats;      /* As in struct codec_env. */
    const char *store_dir; /* May be NULL. */
    size_t store_disk;
    double store_keep;
    const char *asset_dir; /* May be NULL. */
    struct sandbox_settings sandbox;
    const char *trial_program; /* One that calls trial_main(); see trial.h. NULL: no trials. */
};
