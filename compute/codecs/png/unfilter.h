/* Undoing PNG's row filters. */
#pragma once

#include "compute/base/util.h"

#define UNFILTER_ROWS 16 /* So many rows are done together, several times faster than fewer. */

/*
 * Unfilters `count` lines in place. A line is a valid filter byte and then whole pixels of `step`
 * bytes, from 1 to 8. The line before the first holds the row above, which is zero at the top.
 */
void png_unfilter(uint8_t *lines, size_t line_size, int count, size_t step);
