/* A job's claim on a group of a store that has a folder. */
#pragma once

#include <stdatomic.h>

#include "compute/base/error.h"
#include "compute/base/list.h"

/* How much of a group is in memory. Each includes those before it. */
enum group_part { GROUP_NOTHING, GROUP_LIST, GROUP_PIXELS };

/* It keeps the group in memory, and is what waits for the disk. A zeroed one claims nothing. */
struct store_lease {
    atomic_bool is_waiting; /* For a load or a sync. */
    struct error err;       /* How that ended. */

    /* Private. */
    struct group *group;
    enum group_part part;
    struct change *change;
    struct link link;
};
