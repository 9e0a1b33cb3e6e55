/* Has libjpeg make its pixels, at any scale, from coefficients that rasterd has decoded. */
#pragma once

#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/entropy.h"

/*
 * Takes the place of a source and of jpeg_read_header(). libjpeg then reads the strips as it needs
 * them, and their failures go to its struct jpeg_trap.
 */
void jpeg_inject(j_decompress_ptr jpeg, struct jpeg_entropy *entropy);
