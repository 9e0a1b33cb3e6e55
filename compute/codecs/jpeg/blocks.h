/* What each kind of scan adds to a row of blocks. */
#pragma once

#include "compute/base/inlined.h"
#include "compute/codecs/jpeg/huffman.h"

/* For loops that are compiled twice: for any processor, and for those that jpeg_bmi2_is_fast(). */
#if defined(__x86_64__)
#include <immintrin.h>
#define WITH_BMI2 __attribute__((target("avx2,bmi,bmi2,popcnt,movbe")))
#endif

/* Readable bytes after a scan's data: more than the codes of an MCU can take. */
#define SCAN_DATA_SLACK (JPEG_MAX_MCU_BLOCKS * 64 * 4 + 16)

/* A row of MCUs: the rows of blocks of its first component, then those of the next. */
struct jpeg_strip {
    int16_t (*blocks)[64]; /* The AC coefficients, at their places in coded order. */
    uint64_t *nonzero;     /* For each block, bit k is set if AC coefficient k is not 0. */
    uint32_t *ac_starts;   /* The bit where a block's AC codes begin in a sequential scan. */
    int16_t *dcs;
    int block_count;
};

/* What a scan has of one component. */
struct scan_part {
    const struct code_table *dc, *ac;
    int prediction;
};

INLINED bool jpeg_read_dc(struct bit_reader *bits, struct scan_part *part, int low_bit, int16_t *dc)
{
    struct code_entry code = bits_look_up(bits, part->dc);
    if (__builtin_expect(!code.bits, 0))
        code = code_table_search(part->dc, (unsigned)(bits->bits >> 48));
    unsigned size = code.run;
    part->prediction += code_value(bits->bits << code.bits, size);
    bits_skip(bits, code.bits + size);
    *dc = (int16_t)(part->prediction * (1 << low_bit));
    return code.bits && part->prediction == (int16_t)part->prediction;
}

/* One scan's place in its data, between two restart markers. */
struct scan_reader {
    struct jpeg_scan scan;
    struct scan_part parts[JPEG_MAX_COMPONENTS];
    /* Block i of MCU x lies at `first + x * step` of the strip. */
    struct scan_place {
        int part, first, step;
    } places[JPEG_MAX_MCU_BLOCKS];
    int place_count;
    struct bit_reader bits;
    size_t end;            /* Of the data, in bits. */
    unsigned empty_blocks; /* Those to come that an end-of-band code has covered. */
};

/*
 * Reads `count` MCUs from number `x` on. False if the data is invalid or runs out. `use_bmi2`
 * changes only the speed, and needs jpeg_bmi2_is_fast().
 */
bool jpeg_read_blocks(struct scan_reader *reader, struct jpeg_strip strip, int x, int count,
                      bool use_bmi2);

bool jpeg_bmi2_is_fast(void);
