/*
 * How long work really takes, as a ratio to its model, learnt as jobs end. One odd sample changes
 * nothing, and a bad verdict fades while it keeps work away, so every route is tried again.
 * A zeroed pace knows nothing. One thread at a time records, while any may predict: one that meets
 * a gauge in mid-change only gets an odd estimate.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define PACE_SAMPLES 5
#define PACE_GAUGES 2048

/* Work of a `narrow` kind not yet seen is judged by its `broad` kind. */
struct pace_key {
    uint64_t broad, narrow;
};

struct gauge {
    _Atomic uint64_t key;
    _Atomic double updated;
    _Atomic float verdict; /* The median of the ratios; a mean of such, where they come thick. */
    float ratios[PACE_SAMPLES]; /* The newest first. */
    int count;
};

struct pace {
    struct gauge gauges[PACE_GAUGES]; /* By hash; a newcomer takes the place. */
};

/* The seconds to expect. A NULL pace gives `modelled`. */
double pace_predict(const struct pace *pace, struct pace_key key, double modelled, double now);

void pace_record(struct pace *pace, struct pace_key key, double modelled, double measured,
                 double now);
