#include "compute/engine/pace.h"

#include <math.h>
#include <stddef.h>

#include "kernels/geometry.h"

/* Without a new sample, half of a bad verdict is left after this long. */
#define FADE_SECONDS 10.0
/* Shorter work is mostly fixed costs, which say little about other work. */
#define TELLING_SECONDS 200e-6
/* Verdicts that jitter would send some jobs by the second-best route. */
#define SMOOTHING_SECONDS 0.05
#define SMOOTHING_SAMPLES 256

static size_t place_of(uint64_t key)
{
    return (size_t)(key ^ key >> 32) % PACE_GAUGES;
}

static double ratio_of(const struct pace *pace, uint64_t key, double prior, double now)
{
    const struct gauge *gauge = &pace->gauges[place_of(key)];
    double verdict = gauge->verdict, age = now - gauge->updated;
    if (gauge->key != key || verdict <= 0)
        return prior;
    /* Too good a verdict draws work, which corrects it. */
    if (verdict <= prior || age < SMOOTHING_SECONDS)
        return verdict;
    return prior * pow(verdict / prior, exp2(-age / FADE_SECONDS));
}

double pace_predict(const struct pace *pace, struct pace_key key, double modelled, double now)
{
    if (!pace)
        return modelled;
    return modelled * ratio_of(pace, key.narrow, ratio_of(pace, key.broad, 1, now), now);
}

static float median_of(const float ratios[PACE_SAMPLES])
{
    float sorted[PACE_SAMPLES];
    for (int i = 0; i < PACE_SAMPLES; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > ratios[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = ratios[i];
    }
    return sorted[PACE_SAMPLES / 2];
}

static void add_sample(struct pace *pace, uint64_t key, double prior, double ratio, double now)
{
    struct gauge *gauge = &pace->gauges[place_of(key)];
    double age = now - gauge->updated;
    if (gauge->key != key || gauge->verdict <= 0) {
        gauge->key = key;
        gauge->count = 0;
        for (int i = 0; i < PACE_SAMPLES; i++)
            gauge->ratios[i] = (float)prior;
    } else if (age > FADE_SECONDS / 4) {
        /* Accidents only slow work down, so one good run after a pause clears an old verdict. */
        for (int i = 0; i < PACE_SAMPLES; i++)
            gauge->ratios[i] = fminf(gauge->ratios[i], (float)ratio);
    }
    for (int i = PACE_SAMPLES - 1; i > 0; i--)
        gauge->ratios[i] = gauge->ratios[i - 1];
    gauge->ratios[0] = (float)ratio;
    /* After a pause, only the samples since then count, once they are enough for a median. */
    gauge->count = age > SMOOTHING_SECONDS ? 0 : min_int(gauge->count + 1, SMOOTHING_SAMPLES);
    double weight = fmax(age / SMOOTHING_SECONDS, 1.0 / max_int(gauge->count - PACE_SAMPLES, 1));
    float verdict = gauge->verdict;
    gauge->verdict = verdict + (median_of(gauge->ratios) - verdict) * (float)fmin(weight, 1);
    gauge->updated = now;
}

void pace_record(struct pace *pace, struct pace_key key, double modelled, double measured,
                 double now)
{
    if (modelled <= 0 || measured <= 0)
        return;
    add_sample(pace, key.narrow, ratio_of(pace, key.broad, 1, now), measured / modelled, now);
    if (modelled >= TELLING_SECONDS)
        add_sample(pace, key.broad, 1, measured / modelled, now);
}
