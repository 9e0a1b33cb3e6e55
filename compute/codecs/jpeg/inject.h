/* Has libjpeg make its pixels, at any scale, from coefficients that rasterd has decoded. */
#pragma once

#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/entropy.h"

/*
 * Takes the place of a source, jpeg_read_header() and jpeg_start_at_scale(). libjpeg then reads the
 * coefficients as it needs them, and a failure goes to its struct jpeg_trap.
 */
void jpeg_inject(j_decompress_ptr jpeg, struct jpeg_entropy *entropy, int eighths);
