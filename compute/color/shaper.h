/*
 * Profiles that are three curves and a matrix, as phones and editors write them. They are read here
 * because lcms2 tabulates each curve as it reads it: Display P3 takes it 0.2 ms, as long as a small
 * job, and this reader under a microsecond.
 */
#pragma once

#include <stdbool.h>

#include "compute/base/util.h"

/* From a sample to light: a table, or (a x + b)^gamma + e from x = d up and c x + f below. */
struct curve {
    struct bytes tag; /* Curves with equal tags are equal. */
    size_t points;    /* Of the table in `tag`; 0 for the formula. */
    float gamma, a, b, c, d, e, f;
};

/* It points into the profile's bytes. Grey has the same curve three times. */
struct shaper {
    struct curve curves[3];
    double to_xyz[9];
    bool grey;
};

/* Empty if it is missing or passes the profile's end. */
struct bytes profile_find_tag(struct bytes profile, const char name[static 4]);

/* False if the profile has no such tags, or broken ones. Empty bytes give sRGB. */
bool shaper_read(struct bytes profile, struct shaper *shaper);

/* False where lcms2 would do more: prefer a table, go through Lab, or move a raised black point. */
bool shaper_suffices(struct bytes profile, const struct shaper *shaper);

/* For 0 to 1. A broken curve may give anything, NaN too. */
float curve_at(const struct curve *curve, float x);
