/*
 * Proves a JPEG's coded data sound. Device decoders report no damage, and where the data runs out,
 * hardware leaves the pixels of whichever picture it decoded before: another client's.
 */
#pragma once

#include "compute/base/buffer.h"
#include "compute/executors/gpu/jpeg_layout.h"

/*
 * Whether the scan is valid codes for exactly the picture's blocks, and then the end-of-image
 * marker. Also false if there is no memory to tell.
 */
bool jpeg_scan_is_sound(const struct jpeg_layout *layout, struct buffer_pool *pool);
