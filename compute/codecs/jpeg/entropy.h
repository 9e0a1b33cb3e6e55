/*
 * The coefficients of a JPEG that has several scans: a progressive or a non-interleaved one. All
 * scans are read side by side, a row of MCUs at a time, so that the blocks stay in the cache.
 */
#pragma once

#include "compute/base/clock.h"
#include "compute/codecs/jpeg/blocks.h"

/* It points into the file, and serves one thread. */
struct jpeg_entropy {
    struct jpeg_script script; /* Read to its end. */
    int mcus_across, strip_count;
    struct jpeg_strip strip;               /* The latest. */
    int first_blocks[JPEG_MAX_COMPONENTS]; /* Where each component begins in it. */
    bool use_bmi2;                         /* A test may clear it. */

    /* Private. */
    const struct deadline *deadline;
    struct buffer *memory;
    struct entropy_scan *scans;
    int strips_read;
};

/* Whether a file is of the right kind, as far as its first headers tell. */
bool jpeg_entropy_takes(const struct jpeg_markers *markers);

/*
 * Both fail with ERR_UNSUPPORTED_FORMAT for a file that is irregular or damaged, which is for
 * libjpeg to tell. Close it after a failure too.
 */
bool jpeg_entropy_open(struct jpeg_entropy *entropy, struct bytes file, struct buffer_pool *pool,
                       const struct deadline *deadline, struct error *err);
bool jpeg_entropy_read_strip(struct jpeg_entropy *entropy, struct error *err);

void jpeg_entropy_close(struct jpeg_entropy *entropy);

/* What it takes for a file of that size: its memory, and an estimate for one core. */
size_t jpeg_entropy_bytes(const struct jpeg_markers *markers, size_t file_size);
double jpeg_entropy_seconds(const struct jpeg_markers *markers, size_t file_size);
