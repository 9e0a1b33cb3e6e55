/*
 * How long a stage really takes, as a ratio to its model: a moving average of the logarithm. A
 * ratio above 1 fades without samples, so a device that was slow gets tried again. A zeroed
 * estimator gives 1.
 */
#pragma once

struct estimator {
    double log_ratio, updated;
};

double estimator_read(const struct estimator *estimator, double now);
void estimator_add(struct estimator *estimator, double ratio, double now);
