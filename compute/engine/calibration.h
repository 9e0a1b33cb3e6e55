/*
 * A gauge for each kind of work that the scheduler prices, learnt as jobs end. A zeroed pace knows
 * nothing. One thread at a time records, while any may predict.
 */
#pragma once

#include <stdint.h>

#include "compute/base/estimator.h"

#define PACE_GAUGES 2048

/* Work of a `narrow` kind not yet seen is judged by its `broad` kind. */
struct pace_key {
    uint64_t broad, narrow;
};

/* By hash; a newcomer takes the place. */
struct pace {
    struct pace_entry {
        _Atomic uint64_t key;
        struct gauge gauge;
    } entries[PACE_GAUGES];
};

/* The seconds to expect. A NULL pace gives `modelled`. */
double pace_predict(const struct pace *pace, struct pace_key key, double modelled, double now);

void pace_record(struct pace *pace, struct pace_key key, double modelled, double measured,
                 double now);
