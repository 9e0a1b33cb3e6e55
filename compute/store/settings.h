/* What the store is opened with, and what it tells of itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "compute/base/histogram.h"

struct store_settings {
    size_t memory;
    double ttl; /* After so many seconds, an unused group leaves memory. */

    /* The rest matter only with a folder. */
    const char *dir;
    size_t disk;
    double keep; /* After so many seconds, an unused group is deleted; 0 for never. */
    struct canvas_home *home;
    /* On a thread of the store's, without its lock, when some lease has stopped waiting. */
    void (*wake)(void *context);
    void *wake_context;
};

struct disk_status {
    size_t bytes;
    uint64_t changes, failures, expiries;
    struct histogram commits, loads;
};

struct store_usage {
    size_t bytes; /* In memory, where shared pixels count once. */
    int images;   /* In memory. */
    uint64_t unloads;
    struct disk_status disk;
};
