/* Projective maps of the plane. */
#pragma once

#include <stdbool.h>

/* The rows times (x, y, 1) give u, v and w, and the point goes to (u / w, v / w). */
struct homography {
    double at[3][3];
};

/* By the same amount on both axes. */
struct homography homography_shift(double amount);

struct homography homography_then(struct homography first, struct homography second);

bool homography_is_singular(struct homography map);

/* Any multiple of a matrix is the same map; this one's greatest number is 1 or -1. */
struct homography homography_invert(struct homography map);

/*
 * The map that takes four points, as x0, y0, x1 and so on, to (0, 0), (width, 0), (width, height)
 * and (0, height). False unless they go round a convex figure, in either direction.
 */
bool homography_of_corners(const double points[8], double width, double height,
                           struct homography *map);
