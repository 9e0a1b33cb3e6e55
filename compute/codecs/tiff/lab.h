/* CIE L*a*b*, as TIFF stores it. */
#pragma once

#include "compute/base/image.h"

/*
 * Turns a row of u8 or u16 into sRGB, in place; lightness alone becomes grey. TIFF's own kind has
 * signed a* and b*, and ICC's kind adds half the range to them.
 */
void tiff_lab_to_srgb(uint8_t *row, struct shape shape, bool is_icc);
