/*
 * Proves the coded data of JPEGs sound before a device decodes them. Device decoders report no
 * damage, and where the data runs out, hardware leaves the pixels of whichever picture it decoded
 * before: another client's.
 */
#pragma once

#include "compute/executors/gpu/gpu.h"

/*
 * Takes up to HUFFMAN_MAX_SCANS results of jpeg_scan_new(), and waits. sound[i] is set only if
 * scan i is valid codes for exactly its picture's blocks. It stays unset, too, for the rare data
 * that cannot be walked in parallel.
 */
bool jpeg_screen(struct gpu_lane *lane, struct buffer_pool *pool, struct buffer *const *scans,
                 int count, bool *sound, struct error *err);
