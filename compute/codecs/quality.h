/* From `quality` to an encoder's own setting, along straight lines between measured points. */
#pragma once

struct quality_point {
    int quality;
    double setting;
};

/* The points rise from a quality of 1 to one of 100. */
static inline double setting_for_quality(const struct quality_point *points, int quality)
{
    while (points[1].quality < quality)
        points++;
    double share = (double)(quality - points[0].quality) / (points[1].quality - points[0].quality);
    return points[0].setting + share * (points[1].setting - points[0].setting);
}
