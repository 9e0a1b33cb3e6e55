/* The tables of RFC 6386. */
#pragma once

#include "kernels/maths/vp8_tokens.h"

#define VP8_STEP_INDICES 128

/* Section 14.1. */
extern const u16 vp8_dc_steps[VP8_STEP_INDICES], vp8_ac_steps[VP8_STEP_INDICES];

/* Sections 11.5, 13.2 and 13.5. */
extern const struct vp8_probabilities vp8_default_probabilities;

/* Section 13.4: the chance that a frame keeps each of the defaults. */
extern const u8 vp8_update_probabilities[VP8_CONTEXTS][VP8_TOKEN_NODES];
