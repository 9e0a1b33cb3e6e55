/*
 * A estimator for each kind of work that the scheduler prices, learnt as jobs end. A zeroed
 * calibration knows nothing. One thread at a time records, while any may predict.
 */
#pragma once

#include <stdint.h>

#include "compute/base/estimator.h"

#define CALIBRATION_ENTRIES 2048

/* Work of a `narrow` kind not yet seen is judged by its `broad` kind. */
struct calibration_key {
    uint64_t broad, narrow;
};

/* By hash; a newcomer takes the place. */
struct calibration {
    struct calibration_entry {
        _Atomic uint64_t key;
        struct estimator estimator;
    } entries[CALIBRATION_ENTRIES];
};

/* The seconds to expect. A NULL calibration gives `modelled`. */
double calibration_predict(const struct calibration *calibration, struct calibration_key key,
                           double modelled, double now);

void calibration_record(struct calibration *calibration, struct calibration_key key,
                        double modelled, double measured, double now);
