/* Inks to sRGB, which decoders apply at once: no image has CMYK channels. */
#pragma once

#include "compute/base/error.h"
#include "compute/base/util.h"
#include "kernels/geometry.h"

/* What a conversion by profile costs: its tables, and a pixel on one core. */
#define CMYK_WORKING_BYTES (8 * MIB)
#define CMYK_PIXEL_NS 25.0

struct cmyk;

/*
 * For u8 or u16 samples, with or without a fifth that is alpha. Without a usable CMYK profile,
 * the inks look as they do from an offset press on coated paper.
 */
struct cmyk *cmyk_new(struct bytes profile, enum sample_type type, bool alpha, struct error *err);

/* Accepts NULL. */
void cmyk_free(struct cmyk *cmyk);

/* Zero is no ink. Any number of threads may call at once. */
void cmyk_to_srgb(const struct cmyk *cmyk, const void *inks, void *rgb, int pixels);
