/* Where an edit's result may differ from its input, cell by cell. */
#pragma once

#include "compute/base/arena.h"
#include "kernels/geometry.h"

#define DAMAGE_CELL_SIDE 64

/* A zeroed one notes nothing. */
struct damage {
    int columns, rows;
    u8 *cells; /* Row by row; 1 for a damaged one. */
};

/* No damage, to a picture of that shape. False when out of memory. */
bool damage_init(struct damage *damage, struct arena *arena, struct shape shape);

void damage_add(struct damage *damage, struct rect rect);

/* The bounds of the damage inside `rect`. Adds the pixels of the cells that hold it to `pixels`. */
struct rect damage_within(const struct damage *damage, struct rect rect, size_t *pixels);
