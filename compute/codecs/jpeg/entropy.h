/*
 * The coefficients of a JPEG. The scans of a progressive or non-interleaved one are read side by
 * side, a row of MCUs at a time, so that the blocks stay in the cache.
 */
#pragma once

#include "compute/base/clock.h"
#include "compute/codecs/jpeg/blocks.h"

#define JPEG_MAX_SCANS 100 /* As many as cjpeg writes. */

struct entropy_scan {
    struct scan_reader reader;
    int across, down;    /* Its MCUs, which are blocks if it has one component. */
    int rows_per_strip;  /* Of those. */
    int row_step;        /* From one such row to the next, in a strip's blocks. */
    int interval, until; /* MCUs between two restart markers, and before the next. */
    int marker, restarts;
    struct bytes coded; /* After `marker`. */
    size_t size;        /* From its first byte to the next scan's. */
};

/* It points into the file, and serves one thread. */
struct jpeg_entropy {
    struct jpeg_script script; /* Read to its end. */
    int mcus_across, strip_count;
    struct jpeg_strip strip;                   /* The latest. */
    int first_blocks[JPEG_MAX_COMPONENTS + 1]; /* Where each component begins in it, and its end. */
    bool use_bmi2;                             /* A test may clear it. */

    /* The rest is for this file, the skim and the baseline reader. */
    size_t size;   /* Of the file, up to its end marker. */
    uint8_t *data; /* Room for the scans without stuffing, each at its offset in the file. */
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

/* For the skim and the baseline reader, which have loops of their own. */
bool jpeg_fail_irregular(struct error *err);
int jpeg_blocks_in_strip(const struct jpeg_markers *markers);
bool jpeg_entropy_read_scan(const struct jpeg_entropy *entropy, struct entropy_scan *scan,
                            int strip, struct error *err);

/* Readies the reader for up to `wanted` MCUs, and returns how many: 0 after a wrong marker. */
int jpeg_entropy_take_run(const struct jpeg_entropy *entropy, struct entropy_scan *scan,
                          int wanted);
