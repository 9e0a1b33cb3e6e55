/*
 * A refining scan has a correction bit for each coefficient that is not zero, and its runs count
 * only the others. A mask of them gives each code's place and its number of corrections at once,
 * where a walk along the block would take an unpredictable branch for each coefficient.
 */
#include "compute/codecs/jpeg/blocks.h"

/* Each loop is compiled twice, with one of these inlined. */
struct bit_functions {
    uint64_t (*drop_lowest)(uint64_t mask, unsigned count);
    /* Moves each value of `mask` away from 0 if its bit is set; the last value has bit 0. */
    void (*correct)(int16_t *block, uint64_t mask, uint64_t corrections, int step);
};

static inline uint64_t drop_lowest(uint64_t mask, unsigned count)
{
    for (; count > 0; count--)
        mask &= mask - 1;
    return mask;
}

static inline void correct(int16_t *block, uint64_t mask, uint64_t corrections, int step)
{
    for (; corrections; corrections >>= 1) {
        int k = 63 - __builtin_clzll(mask), change = step & -(int)(corrections & 1);
        block[k] = (int16_t)(block[k] + (block[k] < 0 ? -change : change));
        mask ^= 1ull << k;
    }
}

/* Returns how many blocks it has ended, or 0 for invalid data. */
INLINED unsigned read_ac(struct bit_reader *bits, const struct code_table *table, size_t first,
                         size_t last, int16_t *block, uint64_t *nonzero)
{
    unsigned ended = 1;
    uint64_t found = 0;
    for (size_t k = first; k <= last; k++) {
        struct code_entry code = bits_look_up(bits, table);
        if (!code.value)
            code = bits_complete(bits, table, code);
        k += code.run;
        if (code.value) {
            if (k > last)
                return 0;
            block[k] = code.value;
            found |= 1ull << k;
        } else if (code.run != RUN_OF_SIXTEEN) {
            ended = code.run == RUN_INVALID ? 0 : bits_take_end_of_band(bits, code);
            break;
        }
        bits_skip(bits, code.bits);
    }
    *nonzero |= found;
    return ended;
}

/* Sequential and DC scans, which may interleave components. */
INLINED bool read_mcus(struct scan_reader *reader, struct jpeg_strip strip, int x, int count,
                       enum jpeg_scan_kind kind)
{
    struct bit_reader bits = reader->bits;
    int low_bit = reader->scan.low_bit;
    for (int end = x + count; x < end; x++) {
        for (int i = 0; i < reader->place_count; i++) {
            struct scan_place place = reader->places[i];
            struct scan_part *part = &reader->parts[place.part];
            int index = place.first + x * place.step;
            int16_t *dc = &strip.dcs[index];
            if (kind == SCAN_DC_REFINE) {
                bits_refill(&bits);
                *dc = (int16_t)(*dc | (int)bits_take(&bits, 1) << low_bit);
            } else if (!jpeg_read_dc(&bits, part, low_bit, dc)) {
                return false;
            }
            if (kind != SCAN_SEQUENTIAL)
                continue;
            strip.ac_starts[index] = (uint32_t)bits.position;
            if (read_ac(&bits, part->ac, 1, 63, strip.blocks[index], &strip.nonzero[index]) != 1)
                return false;
        }
        if (bits.position > reader->end)
            return false;
    }
    reader->bits = bits;
    return true;
}

INLINED bool read_first_ac(struct scan_reader *reader, struct jpeg_strip strip, int x, int count)
{
    struct bit_reader bits = reader->bits;
    unsigned index = (unsigned)(reader->places[0].first + x), end = index + (unsigned)count;
    for (index += reader->empty_blocks; index < end;) {
        unsigned ended =
            read_ac(&bits, reader->parts[0].ac, (size_t)reader->scan.first,
                    (size_t)reader->scan.last, strip.blocks[index], &strip.nonzero[index]);
        if (!ended || bits.position > reader->end)
            return false;
        index += ended;
    }
    reader->empty_blocks = index - end;
    reader->bits = bits;
    return true;
}

/* Appends up to 63 bits. A code and its sign may have been taken since the last refill. */
INLINED uint64_t take_corrections(struct bit_reader *bits, uint64_t corrections, size_t count)
{
    const size_t most = BITS_PER_REFILL - 17;
    for (; __builtin_expect(count > most, 0); count -= most) {
        corrections = corrections << most | bits_take(bits, most);
        bits_refill(bits);
    }
    return corrections << count | bits_take(bits, count);
}

/* What the codes of a refining scan say of one block. */
struct refinement {
    uint64_t corrections, found;
    size_t next; /* The first coefficient that they have not passed. */
};

/* Stores the new values among `zeros`. Returns how many blocks it has ended, as read_ac() does. */
INLINED unsigned read_new_values(struct bit_reader *bits, const struct scan_reader *reader,
                                 int16_t *block, uint64_t zeros, struct refinement *refinement,
                                 struct bit_functions functions)
{
    const struct code_table *table = reader->parts[0].ac;
    for (size_t last = (size_t)reader->scan.last; refinement->next <= last;) {
        struct code_entry code = bits_look_up(bits, table);
        if (!code.value) {
            code = bits_complete(bits, table, code);
            if (!code.value && code.run != RUN_OF_SIXTEEN)
                return code.run == RUN_INVALID ? 0 : bits_take_end_of_band(bits, code);
        }
        zeros = functions.drop_lowest(zeros, code.run);
        if (!zeros)
            return 0;
        size_t k = (size_t)__builtin_ctzll(zeros);
        block[k] = code.value;
        if (code.value)
            refinement->found |= zeros & -zeros;
        zeros &= zeros - 1;
        bits_skip(bits, code.bits);
        refinement->corrections =
            take_corrections(bits, refinement->corrections, k - (refinement->next + code.run));
        refinement->next = k + 1;
    }
    return 1;
}

INLINED bool refine_ac(struct scan_reader *reader, struct jpeg_strip strip, int x, int count,
                       struct bit_functions functions)
{
    const struct jpeg_scan *scan = &reader->scan;
    uint64_t band = jpeg_band_mask(scan);
    struct bit_reader bits = reader->bits;
    unsigned ended = reader->empty_blocks;
    for (int index = reader->places[0].first + x, end = index + count; index < end; index++) {
        uint64_t known = strip.nonzero[index] & band;
        struct refinement refinement = {.next = (size_t)scan->first};
        if (!ended) {
            ended = read_new_values(&bits, reader, strip.blocks[index], band ^ known, &refinement,
                                    functions);
            if (!ended)
                return false;
            strip.nonzero[index] |= refinement.found;
        }
        ended--;
        if (known) {
            unsigned left = (unsigned)__builtin_popcountll(known >> 1 >> (refinement.next - 1));
            bits_refill(&bits);
            functions.correct(strip.blocks[index], known,
                              take_corrections(&bits, refinement.corrections, left),
                              1 << scan->low_bit);
        }
        if (bits.position > reader->end)
            return false;
    }
    reader->empty_blocks = ended;
    reader->bits = bits;
    return true;
}

INLINED bool read_blocks(struct scan_reader *reader, struct jpeg_strip strip, int x, int count,
                         struct bit_functions functions)
{
    switch (reader->scan.kind) {
    case SCAN_SEQUENTIAL:
        return read_mcus(reader, strip, x, count, SCAN_SEQUENTIAL);
    case SCAN_DC_FIRST:
        return read_mcus(reader, strip, x, count, SCAN_DC_FIRST);
    case SCAN_DC_REFINE:
        return read_mcus(reader, strip, x, count, SCAN_DC_REFINE);
    case SCAN_AC_FIRST:
        return read_first_ac(reader, strip, x, count);
    default:
        return refine_ac(reader, strip, x, count, functions);
    }
}

#if defined(__x86_64__)

WITH_BMI2 static inline uint64_t drop_lowest_bmi2(uint64_t mask, unsigned count)
{
    return _pdep_u64(~0ull << count, mask);
}

static inline uint64_t reverse_bits(uint64_t bits)
{
    bits = __builtin_bswap64(bits);
    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    return (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
}

WITH_BMI2 static inline void correct_bmi2(int16_t *block, uint64_t mask, uint64_t corrections,
                                          int step)
{
    /* Value 0 has the highest bit. */
    __m256i moved = _mm256_set1_epi64x((int64_t)_pdep_u64(corrections, reverse_bits(mask)));
    const __m256i lanes = _mm256_setr_epi16(INT16_MIN, 1 << 14, 1 << 13, 1 << 12, 1 << 11, 1 << 10,
                                            512, 256, 128, 64, 32, 16, 8, 4, 2, 1);
    for (int i = 0; i < 4; i++) {
        __m256i word =
            _mm256_shuffle_epi8(moved, _mm256_set1_epi16((int16_t)(0x0706 - 0x0202 * i)));
        __m256i is_set = _mm256_cmpeq_epi16(_mm256_and_si256(word, lanes), lanes);
        __m256i change = _mm256_and_si256(is_set, _mm256_set1_epi16((int16_t)step));
        __m256i values = _mm256_load_si256((__m256i *)block + i);
        _mm256_store_si256((__m256i *)block + i,
                           _mm256_add_epi16(values, _mm256_sign_epi16(change, values)));
    }
}

WITH_BMI2 static bool read_blocks_bmi2(struct scan_reader *reader, struct jpeg_strip strip, int x,
                                       int count)
{
    return read_blocks(reader, strip, x, count,
                       (struct bit_functions){drop_lowest_bmi2, correct_bmi2});
}

#endif

bool jpeg_bmi2_is_fast(void)
{
#if defined(__x86_64__)
    /* Before Zen 3, AMD's processors take hundreds of cycles for PDEP. */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h");
#else
    return false;
#endif
}

bool jpeg_read_blocks(struct scan_reader *reader, struct jpeg_strip strip, int x, int count,
                      bool use_bmi2)
{
#if defined(__x86_64__)
    if (use_bmi2)
        return read_blocks_bmi2(reader, strip, x, count);
#endif
    return read_blocks(reader, strip, x, count, (struct bit_functions){drop_lowest, correct});
}
