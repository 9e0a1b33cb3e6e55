/* Durations in Prometheus's buckets. */
#pragma once

#include <stdint.h>

/* Bucket i counts durations up to histogram_bounds[i] that no earlier bucket holds. */
#define HISTOGRAM_BUCKETS 16
extern const double histogram_bounds[HISTOGRAM_BUCKETS]; /* The last is infinite. */

struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
    double sum;
};

void histogram_add(struct histogram *histogram, double seconds);
