/* Queues a plan. Once the runner has settled, its result is in an array on the device. */
#pragma once

#include "compute/executors/runner.h"

/* The kernel counts the items of one result in 32 bits. */
#define MAX_PACKED_BYTES (INT32_MAX / 2)

struct gpu_array {
    struct gpu_buffer *buffer;
    int item_type; /* That of the results, or SAMPLE_F16. */
    bool by_planes;
};

/* The plan is finished and has no tally. `offset` is that of the first item, in bytes. */
bool gpu_pack(struct gpu_runner *runner, const struct plan *plan, struct gpu_array array,
              size_t offset, struct error *err);
