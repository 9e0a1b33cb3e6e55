#include "compute/engine/calibration.h"

#include <stddef.h>

/* Shorter work is mostly fixed costs, which say little about other work. */
#define TELLING_SECONDS 200e-6

static size_t place_of(uint64_t key)
{
    return (size_t)(key ^ key >> 32) % CALIBRATION_ENTRIES;
}

static double ratio_of(const struct calibration *calibration, uint64_t key, double prior,
                       double now)
{
    const struct calibration_entry *entry = &calibration->entries[place_of(key)];
    return entry->key == key ? estimator_read(&entry->estimator, prior, now) : prior;
}

double calibration_predict(const struct calibration *calibration, struct calibration_key key,
                           double modelled, double now)
{
    if (!calibration)
        return modelled;
    return modelled *
           ratio_of(calibration, key.narrow, ratio_of(calibration, key.broad, 1, now), now);
}

static void add_sample(struct calibration *calibration, uint64_t key, double prior, double ratio,
                       double now)
{
    struct calibration_entry *entry = &calibration->entries[place_of(key)];
    if (entry->key != key) {
        estimator_forget(&entry->estimator);
        entry->key = key;
    }
    estimator_add(&entry->estimator, prior, ratio, now);
}

void calibration_record(struct calibration *calibration, struct calibration_key key,
                        double modelled, double measured, double now)
{
    if (modelled <= 0 || measured <= 0)
        return;
    add_sample(calibration, key.narrow, ratio_of(calibration, key.broad, 1, now),
               measured / modelled, now);
    if (modelled >= TELLING_SECONDS)
        add_sample(calibration, key.broad, 1, measured / modelled, now);
}
