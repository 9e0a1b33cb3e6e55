/*
 * Finds where each block's AC codes begin in each scan, so that a device can read all blocks at
 * once. Only the DC coefficients are decoded.
 */
#pragma once

#include "compute/codecs/jpeg/entropy.h"

/* Blocks are skimmed in runs, and the end of the data is looked for only after each. */
#define SKIM_RUN_BLOCKS 256
#define SKIM_DATA_SLACK (SKIM_RUN_BLOCKS * 64 * 4 + 16)
/* So that a bit's position leaves room for JPEG_NO_CODES. */
#define SKIM_LARGEST_FILE (255 * MIB)

/* Each array has an item for each block of a component, in rows of whole MCUs. */
struct skim_results {
    int16_t *dcs[JPEG_MAX_COMPONENTS];
    /* For each part of a scan with AC coefficients, as in struct jpeg_band. */
    uint32_t *starts[JPEG_MAX_SCANS][JPEG_MAX_COMPONENTS];
    uint8_t *data; /* Gets the scans' data. It has the file's size, and SKIM_DATA_SLACK. */
};

/* Takes the place of reading the strips, and fails like that. Runs are not held to their bands. */
bool jpeg_skim(struct jpeg_entropy *entropy, const struct skim_results *results,
               struct buffer_pool *pool, struct error *err);

/* Beside jpeg_entropy_bytes() and the results. */
size_t jpeg_skim_bytes(const struct jpeg_markers *markers);
double jpeg_skim_seconds(const struct jpeg_markers *markers, size_t file_size);
