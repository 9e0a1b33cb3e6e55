/* ICC profiles, reduced to tables that kernels can apply. Empty bytes stand for sRGB. */
#pragma once

#include "compute/base/arena.h"
#include "compute/base/error.h"
#include "compute/base/util.h"

#define PROFILE_CURVE_POINTS 1024
#define PROFILE_GRID_POINTS 33
#define PROFILE_MAX_BYTES (8 * MIB)

/* A conversion of RGB, all values 0 to 1. Grey goes in, and comes out, as three equal values. */
struct profile_transform {
    enum { TRANSFORM_NONE, TRANSFORM_MATRIX, TRANSFORM_GRID } kind;
    /* TRANSFORM_MATRIX. Curves are [3][PROFILE_CURVE_POINTS], to be interpolated linearly. */
    const float *to_linear;   /* Indexed by the sample. */
    float matrix[9];          /* Row by row; its result is clamped. */
    const float *from_linear; /* Indexed by the square root, which spreads out the dark end. */
    /* TRANSFORM_GRID: [red][green][blue][3], for tetrahedral interpolation. */
    const float *grid;
};

/* TRANSFORM_NONE only if the two are the same bytes. The tables live in `arena`. */
bool profile_transform(struct bytes from, struct bytes to, struct arena *arena,
                       struct profile_transform *transform, struct error *err);

/* The curves to linear light and back, as a TRANSFORM_MATRIX; sRGB's if its own do not serve. */
bool profile_curves(struct bytes profile, struct arena *arena, struct profile_transform *transform,
                    struct error *err);

/* Whether the bytes are a profile that colours can be converted from. Empty bytes are not. */
bool profile_is_usable(struct bytes profile);

/* Whether it is only curves and a matrix, so that conversions with sRGB are a TRANSFORM_MATRIX. */
bool profile_is_matrix(struct bytes profile);

/* Whether it describes images of that many channels. sRGB fits all. */
bool profile_fits(struct bytes profile, int channels);

/* Its description in UTF-8, or "" if it has none. */
void profile_name(struct bytes profile, char *name, size_t size);
