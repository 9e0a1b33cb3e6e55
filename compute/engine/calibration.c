#include "compute/engine/calibration.h"

#include <stddef.h>

/* Shorter work is mostly fixed costs, which say little about other work. */
#define TELLING_SECONDS 200e-6

static size_t place_of(uint64_t key)
{
    return (size_t)(key ^ key >> 32) % PACE_GAUGES;
}

static double ratio_of(const struct pace *pace, uint64_t key, double prior, double now)
{
    const struct pace_entry *entry = &pace->entries[place_of(key)];
    return entry->key == key ? gauge_read(&entry->gauge, prior, now) : prior;
}

double pace_predict(const struct pace *pace, struct pace_key key, double modelled, double now)
{
    if (!pace)
        return modelled;
    return modelled * ratio_of(pace, key.narrow, ratio_of(pace, key.broad, 1, now), now);
}

static void add_sample(struct pace *pace, uint64_t key, double prior, double ratio, double now)
{
    struct pace_entry *entry = &pace->entries[place_of(key)];
    if (entry->key != key) {
        gauge_forget(&entry->gauge);
        entry->key = key;
    }
    gauge_add(&entry->gauge, prior, ratio, now);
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
