/* A thumbnail's dominant colour, BlurHash and ThumbHash. */
#pragma once

#include "compute/base/image.h"
#include "compute/plan/findings.h"

/* The most that ThumbHash takes. */
#define PLACEHOLDER_SIDE 100

/* Fills in all but the size. `thumbnail` is RGBA u8 in sRGB, at most PLACEHOLDER_SIDE a side. */
void placeholder_describe(const struct image *thumbnail, struct placeholder *placeholder);
