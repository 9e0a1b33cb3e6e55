/* What bools cost, and the probabilities that make a picture's own cost least. */
#pragma once

#include "kernels/maths/vp8_tokens.h"

/* What a bool costs, in 256ths of a bit. */
int vp8_bool_rate(u16 coded);

/*
 * The defaults, but for each whose replacement saves more than it takes to send. `counts` are the
 * picture's VP8_COUNTS. Returns about how many bits its tokens then take.
 */
u64 vp8_adapt_probabilities(struct vp8_probabilities *probabilities, const u32 *counts);
