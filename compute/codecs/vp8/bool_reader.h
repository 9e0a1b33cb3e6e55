/* Reading the bools of a VP8 partition: RFC 6386, section 7. */
#pragma once

#include "compute/base/bytes.h"
#include "compute/base/inlined.h"

#define BOOL_RANGE_SHIFT 56

/*
 * The range lies in the highest byte, and the value begins there. Both are renormalised at the
 * start of the next bool, whose multiplication runs meanwhile.
 */
struct bool_reader {
    uint64_t value, range;
    int spare; /* The bits that `value` has beyond that byte. */
    const uint8_t *next, *end;
    bool ran_out; /* A bool has needed bits past the end, which libwebp counts as damage. */
};

/* False for data that no encoder writes, whose value would begin outside the range. */
static inline bool bool_reader_open(struct bool_reader *reader, struct bytes data)
{
    *reader =
        (struct bool_reader){0, 255ull << BOOL_RANGE_SHIFT, -8, data.data, data.data + data.size};
    return data.size && data.data[0] != 0xff;
}

INLINED void bool_reader_refill(struct bool_reader *reader)
{
    int held = reader->spare + 8;
    if (__builtin_expect(reader->end - reader->next >= 8, 1)) {
        uint64_t word;
        memcpy(&word, reader->next, sizeof word);
        reader->value |= (__builtin_bswap64(word) & ~(uint64_t)0xff) >> held;
        reader->next += 7;
        reader->spare += 56;
        return;
    }
    if (reader->next < reader->end)
        reader->value |= (uint64_t)*reader->next++ << (BOOL_RANGE_SHIFT - held);
    else
        reader->ran_out = true;
    reader->spare += 8;
}

/* The part of the range that stands for false. */
INLINED uint64_t bool_reader_split(struct bool_reader *reader, uint64_t probability)
{
    int shift = __builtin_clzll(reader->range);
    uint64_t product = (reader->range >> 8) * probability;
    reader->range <<= shift;
    reader->value <<= shift;
    reader->spare -= shift;
    if (__builtin_expect(reader->spare < 0, 0))
        bool_reader_refill(reader);
    uint64_t rounding = (256 - probability) << (BOOL_RANGE_SHIFT - 8);
    return ((product << shift) + rounding) & 255ull << BOOL_RANGE_SHIFT;
}

/* For a bool that its caller branches on. */
INLINED bool read_bool(struct bool_reader *reader, unsigned probability)
{
    uint64_t split = bool_reader_split(reader, probability);
    if (reader->value < split) {
        reader->range = split;
        return false;
    }
    reader->value -= split;
    reader->range -= split;
    return true;
}

/* The same without a branch, for a bool that is a bit of a number. */
INLINED int read_bit(struct bool_reader *reader, unsigned probability)
{
    uint64_t split = bool_reader_split(reader, probability);
    uint64_t is_set = -(uint64_t)(reader->value >= split);
    reader->value -= split & is_set;
    reader->range = split + ((reader->range - 2 * split) & is_set);
    return (int)(is_set & 1);
}
