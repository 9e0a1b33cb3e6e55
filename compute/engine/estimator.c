#include "compute/engine/estimator.h"

#include <math.h>

#define HALF_LIFE_SECONDS 2.0
#define SAMPLE_WEIGHT 0.125
/* A sample counts as at most four times the average, or a quarter, so one accident does little. */
#define MOST_LOG_STEP 2.0

static double faded(const struct estimator *estimator, double now)
{
    double log_ratio = estimator->log_ratio;
    return log_ratio > 0 ? log_ratio * exp2((estimator->updated - now) / HALF_LIFE_SECONDS)
                         : log_ratio;
}

double estimator_read(const struct estimator *estimator, double now)
{
    return exp2(faded(estimator, now));
}

void estimator_add(struct estimator *estimator, double ratio, double now)
{
    double average = faded(estimator, now);
    double step = fmin(fmax(log2(ratio) - average, -MOST_LOG_STEP), MOST_LOG_STEP);
    *estimator = (struct estimator){average + SAMPLE_WEIGHT * step, now};
}
