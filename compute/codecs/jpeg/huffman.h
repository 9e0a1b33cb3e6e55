/* Reading a scan's Huffman codes on the host, from data without stuffing. */
#pragma once

#include <string.h>

#include "compute/codecs/jpeg/script.h"

#define CODE_LOOKUP_BITS 11
#define RUN_OF_SIXTEEN 15 /* Without a value. Any other such run ends a block, or several. */
#define RUN_INVALID 16

/* A run of zeros, and then a value. */
struct code_entry {
    int16_t value; /* 0 if it has none, or if that lies beyond the bits that were looked up. */
    uint8_t bits;  /* With those of `value`. 0 if the code itself is too long, or invalid. */
    uint8_t run;   /* Where `value` is 0, a table holds the whole symbol here. */
};

struct code_table {
    struct code_entry codes[1 << CODE_LOOKUP_BITS];
    struct huffman_spec spec;
    int largest_size; /* Codes for values of more bits count as invalid. */
    int step;         /* Multiplies the values. A DC table has 0, and so gives only symbols. */
};

void code_table_init(struct code_table *table, struct huffman_spec spec, int largest_size,
                     int step);

/* The symbol that these 16 bits begin with. */
struct code_entry code_table_search(const struct code_table *table, unsigned bits);

/* The value in the highest `size` bits. Those that begin with a zero are the negative ones. */
static inline int code_value(uint64_t bits, unsigned size)
{
    int64_t negative = (int64_t)~bits >> 63;
    int64_t magnitude = (int64_t)((bits ^ (uint64_t)negative) >> 1 >> (~size & 63));
    return (int)((magnitude ^ negative) - negative);
}

/* What may be taken between two refills, so that enough is left to look up the next code. */
#define BITS_PER_REFILL (57 - CODE_LOOKUP_BITS)

/* It does not look for the data's end, so its user checks `position` after each block. */
struct bit_reader {
    const uint8_t *data;
    size_t position; /* In bits. */
    uint64_t bits;   /* Those from there on. */
};

static inline void bits_refill(struct bit_reader *reader)
{
    uint64_t word;
    memcpy(&word, reader->data + reader->position / 8, sizeof word);
    reader->bits = __builtin_bswap64(word) << reader->position % 8;
}

static inline void bits_skip(struct bit_reader *reader, size_t count)
{
    reader->bits <<= count;
    reader->position += count;
}

/* `count` may be 0. */
static inline uint64_t bits_take(struct bit_reader *reader, size_t count)
{
    uint64_t taken = reader->bits >> 1 >> (~count & 63);
    bits_skip(reader, count);
    return taken;
}

/* Leaves the code in place. It refills after the look-up, which then need not wait for that. */
static inline struct code_entry bits_look_up(struct bit_reader *reader,
                                             const struct code_table *table)
{
    struct code_entry code = table->codes[reader->bits >> (64 - CODE_LOOKUP_BITS)];
    bits_refill(reader);
    return code;
}

/* Finishes an AC code that was looked up without a value. */
static inline struct code_entry bits_complete(const struct bit_reader *reader,
                                              const struct code_table *table,
                                              struct code_entry code)
{
    if (__builtin_expect(!code.bits, 0))
        code = code_table_search(table, (unsigned)(reader->bits >> 48));
    unsigned size = code.run & 15;
    code.run = code.bits ? code.run >> 4 : RUN_INVALID;
    if (size) {
        code.value = (int16_t)(code_value(reader->bits << code.bits, size) * table->step);
        code.bits = (uint8_t)(code.bits + size);
    }
    return code;
}

/* Takes a code without a value, and returns how many blocks it ends, this one among them. */
static inline unsigned bits_take_end_of_band(struct bit_reader *reader, struct code_entry code)
{
    bits_skip(reader, code.bits);
    return (1u << code.run) + (unsigned)bits_take(reader, code.run);
}
