/* Applying PNG's row filters. */
#pragma once

#include "compute/base/image.h"
#include "compute/codecs/png/format.h"

/* Writes row y as a line: the filter's byte, then the residuals. */
void png_filter_row(uint8_t *restrict to, const struct image *image, int y, enum png_filter filter);

/* The same with whichever filter leaves the smallest residuals. */
void png_filter_row_adaptively(uint8_t *restrict to, const struct image *image, int y);
