#include "compute/base/estimator.h"

#include <math.h>

#include "kernels/geometry.h"

/* Without a new sample, half of a bad verdict is left after this long. */
#define FADE_SECONDS 10.0
/* Verdicts that jitter would send some jobs by the second-best route. */
#define SMOOTHING_SECONDS 0.05
#define SMOOTHING_SAMPLES 256

double gauge_read(const struct gauge *gauge, double prior, double now)
{
    double verdict = gauge->verdict, age = now - gauge->updated;
    if (verdict <= 0)
        return prior;
    /* Too good a verdict draws work, which corrects it. */
    if (verdict <= prior || age < SMOOTHING_SECONDS)
        return verdict;
    return prior * pow(verdict / prior, exp2(-age / FADE_SECONDS));
}

static float median_of(const float ratios[GAUGE_SAMPLES])
{
    float sorted[GAUGE_SAMPLES];
    for (int i = 0; i < GAUGE_SAMPLES; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > ratios[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = ratios[i];
    }
    return sorted[GAUGE_SAMPLES / 2];
}

void gauge_add(struct gauge *gauge, double prior, double ratio, double now)
{
    double age = now - gauge->updated;
    if (gauge->verdict <= 0) {
        gauge->count = 0;
        for (int i = 0; i < GAUGE_SAMPLES; i++)
            gauge->ratios[i] = (float)prior;
    } else if (age > FADE_SECONDS / 4) {
        /* Accidents only slow work down, so one good run after a pause clears an old verdict. */
        for (int i = 0; i < GAUGE_SAMPLES; i++)
            gauge->ratios[i] = fminf(gauge->ratios[i], (float)ratio);
    }
    for (int i = GAUGE_SAMPLES - 1; i > 0; i--)
        gauge->ratios[i] = gauge->ratios[i - 1];
    gauge->ratios[0] = (float)ratio;
    /* After a pause, only the samples since then count, once they are enough for a median. */
    gauge->count = age > SMOOTHING_SECONDS ? 0 : min_int(gauge->count + 1, SMOOTHING_SAMPLES);
    double weight = fmax(age / SMOOTHING_SECONDS, 1.0 / max_int(gauge->count - GAUGE_SAMPLES, 1));
    float verdict = gauge->verdict;
    gauge->verdict = verdict + (median_of(gauge->ratios) - verdict) * (float)fmin(weight, 1);
    gauge->updated = now;
}

void gauge_forget(struct gauge *gauge)
{
    gauge->verdict = 0;
}
