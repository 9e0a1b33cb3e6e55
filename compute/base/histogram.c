#include "compute/base/histogram.h"

#include <math.h>

const double histogram_bounds[HISTOGRAM_BUCKETS] = {
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
    0.05,   0.1,     0.25,   0.5,   1,      2.5,   10,   INFINITY,
};

void histogram_add(struct histogram *histogram, double seconds)
{
    int bucket = 0;
    while (seconds > histogram_bounds[bucket])
        bucket++;
    histogram->buckets[bucket]++;
    histogram->sum += seconds;
}
