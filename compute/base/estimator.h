/*
 * How long one kind of work really takes, as a ratio to its model. One odd sample changes nothing,
 * and a bad verdict fades while it keeps work away, so that the work is tried again.
 * A zeroed gauge knows nothing. One thread at a time adds, while any may read: one that meets it in
 * mid-change only gets an odd estimate.
 */
#pragma once

#include <stdatomic.h>

#define GAUGE_SAMPLES 5

struct gauge {
    _Atomic double updated;
    _Atomic float verdict; /* The median of the ratios; a mean of such, where they come thick. */
    float ratios[GAUGE_SAMPLES]; /* The newest first. */
    int count;
};

/* `prior` is the ratio to expect without any sample. */
double gauge_read(const struct gauge *gauge, double prior, double now);
void gauge_add(struct gauge *gauge, double prior, double ratio, double now);

void gauge_forget(struct gauge *gauge);
