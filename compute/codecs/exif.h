/*
 * The one thing that rasterd reads from EXIF. libexif would copy every tag to find it, which takes
 * 25 times as long even in a block of 96 bytes.
 */
#pragma once

#include "compute/base/util.h"

/* 1 to 8; 1 if there is no valid tag. The bytes may start with JPEG's "Exif\0\0". */
int exif_orientation(struct bytes exif);
