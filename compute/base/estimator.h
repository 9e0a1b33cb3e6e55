/*
 * How long one kind of work really takes, as a ratio to its model. One odd sample changes nothing,
 * and a bad verdict fades while it keeps work away, so that the work is tried again.
 * A zeroed estimator knows nothing. One thread at a time adds, while any may read: one that meets
 * it in mid-change only gets an odd estimate.
 */
#pragma once

#include <stdatomic.h>

#define ESTIMATOR_SAMPLES 5

struct estimator {
    _Atomic double updated;
    _Atomic float verdict; /* The median of the ratios; a mean of such, where they come thick. */
    float ratios[ESTIMATOR_SAMPLES]; /* The newest first. */
    int count;
};

/* `prior` is the ratio to expect without any sample. */
double estimator_read(const struct estimator *estimator, double prior, double now);
void estimator_add(struct estimator *estimator, double prior, double ratio, double now);

void estimator_forget(struct estimator *estimator);
