#include "compute/base/estimator.h"

#include <math.h>

#include "kernels/geometry.h"

/* Without a new sample, half of a bad verdict is left after this long. */
#define FADE_SECONDS 10.0
/* Verdicts that jitter would send some jobs by the second-best placement. */
#define SMOOTHING_SECONDS 0.05
#define SMOOTHING_SAMPLES 256

double estimator_read(const struct estimator *estimator, double prior, double now)
{
    double verdict = estimator->verdict, age = now - estimator->updated;
    if (verdict <= 0)
        return prior;
    /* Too good a verdict draws work, which corrects it. */
    if (verdict <= prior || age < SMOOTHING_SECONDS)
        return verdict;
    return prior * pow(verdict / prior, exp2(-age / FADE_SECONDS));
}

static float median_of(const float ratios[ESTIMATOR_SAMPLES])
{
    float sorted[ESTIMATOR_SAMPLES];
    for (int i = 0; i < ESTIMATOR_SAMPLES; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > ratios[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = ratios[i];
    }
    return sorted[ESTIMATOR_SAMPLES / 2];
}

void estimator_add(struct estimator *estimator, double prior, double ratio, double now)
{
    double age = now - estimator->updated;
    if (estimator->verdict <= 0) {
        estimator->count = 0;
        for (int i = 0; i < ESTIMATOR_SAMPLES; i++)
            estimator->ratios[i] = (float)prior;
    } else if (age > FADE_SECONDS / 4) {
        /* Accidents only slow work down, so one good run after a pause clears an old verdict. */
        for (int i = 0; i < ESTIMATOR_SAMPLES; i++)
            estimator->ratios[i] = fminf(estimator->ratios[i], (float)ratio);
    }
    for (int i = ESTIMATOR_SAMPLES - 1; i > 0; i--)
        estimator->ratios[i] = estimator->ratios[i - 1];
    estimator->ratios[0] = (float)ratio;
    /* After a pause, only the samples since then count, once they are enough for a median. */
    estimator->count =
        age > SMOOTHING_SECONDS ? 0 : min_int(estimator->count + 1, SMOOTHING_SAMPLES);
    double weight =
        fmax(age / SMOOTHING_SECONDS, 1.0 / max_int(estimator->count - ESTIMATOR_SAMPLES, 1));
    float verdict = estimator->verdict;
    estimator->verdict =
        verdict + (median_of(estimator->ratios) - verdict) * (float)fmin(weight, 1);
    estimator->updated = now;
}

void estimator_forget(struct estimator *estimator)
{
    estimator->verdict = 0;
}
