/*
 * Each look-up waits for the one before, so most of them here give two codes. A value's own bits
 * need not lie within the look-up, since only their number delays the next one.
 */
#include "compute/codecs/jpeg/read_baseline.h"

#include <stdlib.h>

#include "kernels/maths/jpeg.h"

#define END_OF_BLOCK 0x00
#define SIXTEEN_ZEROS 0xf0

/* `first` has no bits if there is only `last`, whose code must end within the look-up. */
static struct code_pair pair_of(struct code_entry first, struct code_entry last)
{
    int size = last.value ? 32 - __builtin_clz((unsigned)abs(last.value)) : last.run & 15;
    int run = last.value ? last.run : last.run >> 4;
    int value_start = first.bits + last.bits - (last.value ? size : 0);
    bool is_valid = last.bits && (size || last.run == END_OF_BLOCK || last.run == SIXTEEN_ZEROS);
    if (!is_valid || value_start > CODE_LOOKUP_BITS)
        return (struct code_pair){0};
    int before = first.bits ? first.run + 1 : 0, after = before + run + 1;
    return (struct code_pair){
        .first_value = first.value,
        .first = (uint8_t)(first.bits ? before : after),
        .last = (uint8_t)after,
        .advance = (uint8_t)(size || run ? after : 64),
        .bits = (uint8_t)(value_start + size),
        .value_start = (uint8_t)value_start,
        .value_size = (uint8_t)size,
    };
}

static void make_pairs(struct code_pair *pairs, const struct code_table *table)
{
    for (unsigned i = 0; i < COUNT_OF(table->codes); i++) {
        struct code_entry first = table->codes[i];
        struct code_entry second = table->codes[(i << first.bits) % COUNT_OF(table->codes)];
        pairs[i] = first.value ? pair_of(first, second) : (struct code_pair){0};
        if (!pairs[i].bits)
            pairs[i] = pair_of((struct code_entry){0}, first);
    }
}

void baseline_reader_init(struct baseline_reader *reader, struct jpeg_entropy *entropy)
{
    const struct scan_reader *scan = &entropy->scans->reader;
    reader->entropy = entropy;
    for (int k = 0; k < 64; k++)
        reader->places[k] = (uint8_t)jpeg_zigzag(k);
    for (int i = 0; i < scan->scan.part_count; i++) {
        bool is_shared = i > 0 && scan->scan.parts[i].ac == scan->scan.parts[i - 1].ac;
        reader->pairs[i] = is_shared ? reader->pairs[i - 1] : reader->tables[i];
        if (!is_shared)
            make_pairs(reader->tables[i], scan->parts[i].ac);
    }
}

INLINED bool read_ac(struct bit_reader *bits, const struct code_pair *pairs,
                     const struct code_table *table, const uint8_t *places, int16_t *block)
{
    for (size_t k = 0; k < 63;) {
        struct code_pair pair = pairs[bits->bits >> (64 - CODE_LOOKUP_BITS)];
        bits_refill(bits);
        /* After a block's last coefficient, the next code is another block's. */
        if (__builtin_expect(pair.bits && k + pair.last < 64, 1)) {
            block[places[k + pair.first]] = pair.first_value;
            block[places[k + pair.last]] =
                (int16_t)code_value(bits->bits << pair.value_start, pair.value_size);
            k += pair.advance;
            bits_skip(bits, pair.bits);
            continue;
        }
        struct code_entry code = bits_look_up(bits, table);
        if (!code.value)
            code = bits_complete(bits, table, code);
        bits_skip(bits, code.bits);
        if (!code.value && code.run != RUN_OF_SIXTEEN)
            return code.run == 0;
        k += code.run + 1u;
        if (k > 63)
            return !code.value;
        block[places[k]] = code.value;
    }
    return true;
}

INLINED bool read_mcu(struct baseline_reader *reader, struct scan_reader *scan,
                      int16_t (*const *blocks)[64])
{
    struct bit_reader bits = scan->bits;
    for (int i = 0; i < scan->place_count; i++) {
        int index = scan->places[i].part;
        struct scan_part *part = &scan->parts[index];
        if (!jpeg_read_dc(&bits, part, 0, *blocks[i]) ||
            !read_ac(&bits, reader->pairs[index], part->ac, reader->places, *blocks[i]))
            return false;
    }
    scan->bits = bits;
    return bits.position <= scan->end;
}

#if defined(__x86_64__)

WITH_BMI2 static bool read_mcu_bmi2(struct baseline_reader *reader, struct scan_reader *scan,
                                    int16_t (*const *blocks)[64])
{
    return read_mcu(reader, scan, blocks);
}

#endif

bool baseline_read_mcu(struct baseline_reader *reader, int16_t (*const *blocks)[64])
{
    struct entropy_scan *scan = reader->entropy->scans;
    if (!jpeg_entropy_take_run(reader->entropy, scan, 1))
        return false;
#if defined(__x86_64__)
    if (reader->entropy->use_bmi2)
        return read_mcu_bmi2(reader, &scan->reader, blocks);
#endif
    return read_mcu(reader, &scan->reader, blocks);
}
