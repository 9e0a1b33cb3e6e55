/*
 * The scans of a JPEG file and their tables, for rasterd's own decoders. They take only regular
 * files, which leave nothing to a decoder's own reading. libjpeg reads or refuses the others.
 */
#pragma once

#include "compute/codecs/jpeg/markers.h"

#define JPEG_MAX_COMPONENTS 3
#define JPEG_MAX_MCU_BLOCKS 10
#define JPEG_TABLE_SLOTS 4
#define JPEG_HIGHEST_LOW_BIT 13

/* It points into the file. The codes fit their lengths. */
struct huffman_spec {
    const uint8_t *counts; /* Of the codes of 1 to 16 bits. NULL if the file has no such table. */
    const uint8_t *symbols;
    int symbol_count;
};

struct jpeg_component {
    int id, quantizer_slot;
    int across, down; /* Its blocks in an MCU; 1 in a grey file, whatever that says. */
    /* In coded order: 64 bytes, or 128 for steps of 16 bits. Empty before its first scan. */
    struct bytes quantizer;
    int8_t missing_bits[64]; /* Of each coefficient, after the scans so far; -1 for all. */
};

enum jpeg_scan_kind {
    SCAN_SEQUENTIAL,
    SCAN_DC_FIRST,
    SCAN_DC_REFINE,
    SCAN_AC_FIRST,
    SCAN_AC_REFINE
};

struct jpeg_scan {
    enum jpeg_scan_kind kind;
    int part_count;
    struct {
        int component;
        int dc, ac; /* Slots, which hold a table if the kind uses it. */
    } parts[JPEG_MAX_COMPONENTS];
    int first, last;    /* Coefficients, in coded order. */
    int low_bit;        /* The lowest that it gives of each. */
    struct bytes coded; /* From its first byte to the file's end. */
};

/* Bit k is set if the scan has coefficient k. */
static inline uint64_t jpeg_band_mask(const struct jpeg_scan *scan)
{
    return (~0ull << scan->first) & (~0ull >> (63 - scan->last));
}

struct jpeg_script {
    struct jpeg_markers markers;
    struct jpeg_component components[JPEG_MAX_COMPONENTS];
    int scan_count;
    /* The latest scan, and what is in force for it. */
    struct jpeg_scan scan;
    struct huffman_spec dc[JPEG_TABLE_SLOTS], ac[JPEG_TABLE_SLOTS];
    int restart_interval; /* In MCUs; 0 for none. */

    /* Private. */
    struct jpeg_cursor cursor;
    struct bytes quantizers[JPEG_TABLE_SLOTS];
};

/* Reads up to the first scan. True for 8-bit grey or three components, with Huffman codes. */
bool jpeg_script_open(struct bytes file, struct jpeg_script *script);

/* Goes on to the next scan, at the speed of memchr(). False at the end, or if it is irregular. */
bool jpeg_script_next(struct jpeg_script *script);

/* Then: whether the file has ended, and its scans gave enough for libjpeg to make nothing up. */
bool jpeg_script_is_whole(const struct jpeg_script *script);

/* `index` is in coded order. */
int jpeg_quantizer_step(const struct jpeg_component *component, int index);
