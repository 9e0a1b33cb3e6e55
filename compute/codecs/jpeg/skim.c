/*
 * A code's place depends on the code before it, and a block's end cannot be predicted, so a core
 * that reads one scan mostly waits. Here a code takes no branch, and two scans take turns. Each
 * scan stays a strip behind those whose bits it refines, so that none needs another's work of that
 * round.
 */
#include "compute/codecs/jpeg/skim.h"

#include <stdlib.h>

#include "kernels/maths/jpeg_bands.h"

struct skim_code {
    uint16_t place; /* A bit after as many zeros as its run; 0 if it ends the block. */
    uint16_t bits;  /* With those of its value. 0 for the rarer codes, which take a branch. */
};

/* A progressive scan of AC coefficients. */
struct skim_scan {
    struct skim_code codes[1 << CODE_LOOKUP_BITS];
    uint64_t band;
    /* The current run's, at the arrays' ends. They lie here to spare the loop two pointers. */
    uint64_t nonzero[SKIM_RUN_BLOCKS];
    uint32_t starts[SKIM_RUN_BLOCKS + 1];

    struct entropy_scan *scan;
    uint32_t *all_starts;
    int lag;            /* In strips. */
    int row, x, length; /* Of the current run. */
};

/* A scan's place in a run of blocks. */
struct walker {
    struct skim_scan *skim;
    size_t position, block;
    uint64_t bits;  /* A whole struct bit_reader here would not stay in registers. */
    uint64_t ahead; /* The coefficients of the band that this block's codes have not passed. */
};

struct skimming {
    struct jpeg_entropy *entropy;
    struct skim_scan *scans[JPEG_MAX_SCANS]; /* The longest come first. */
    int scan_count, most_lag;
    uint64_t *masks; /* Of `most_lag + 1` strips, in a ring. */
};

/* Keeps the nth of the bits that are set in `mask`, where `bit` is 1 << n. Gives 0 for 0. */
typedef uint64_t bit_selector(uint64_t bit, uint64_t mask);

static inline uint64_t select_bit(uint64_t bit, uint64_t mask)
{
    for (; bit > 1; bit /= 2)
        mask &= mask - 1;
    return bit ? mask & -mask : 0;
}

INLINED void refill(struct walker *walker, const uint8_t *data)
{
    struct bit_reader reader = {data, walker->position};
    bits_refill(&reader);
    walker->bits = reader.bits;
}

/* Passes the blocks that an end-of-band code has covered. They have only corrections. */
INLINED void pass_empty_blocks(struct walker *walker, const uint8_t *data)
{
    struct skim_scan *skim = walker->skim;
    unsigned empty = skim->scan->reader.empty_blocks;
    for (; empty && walker->block < SKIM_RUN_BLOCKS; empty--) {
        skim->starts[walker->block] |= JPEG_NO_CODES;
        walker->position += (size_t)__builtin_popcountll(skim->nonzero[walker->block] & skim->band);
        skim->starts[++walker->block] = (uint32_t)walker->position;
    }
    skim->scan->reader.empty_blocks = empty;
    refill(walker, data);
}

/*
 * Passes a code and the corrections after it, of which a first scan has none. A run that leaves the
 * band ends the block.
 */
INLINED void pass_code(struct walker *walker, const uint8_t *data, struct skim_code code,
                       bool has_value, bit_selector *select)
{
    struct skim_scan *skim = walker->skim;
    uint64_t nonzero = skim->nonzero[walker->block], ahead = walker->ahead;
    uint64_t place = select(code.place, ahead & ~nonzero), passed = place ^ (place - 1);
    size_t count = code.bits + (size_t)__builtin_popcountll(ahead & nonzero & passed);
    walker->position += count;
    walker->bits <<= count % 64;
    if (__builtin_expect(count > BITS_PER_REFILL, 0))
        refill(walker, data);
    skim->nonzero[walker->block] = nonzero | (has_value ? place : 0);
    skim->starts[walker->block + 1] = (uint32_t)walker->position;
    walker->block += passed >= skim->band;
    ahead &= ~passed;
    walker->ahead = ahead ? ahead : skim->band;
}

INLINED void pass_rare_code(struct walker *walker, const uint8_t *data, bit_selector *select)
{
    struct scan_reader *reader = &walker->skim->scan->reader;
    struct bit_reader bits = {data, walker->position, walker->bits};
    struct code_entry code = bits_look_up(&bits, reader->parts[0].ac);
    if (!code.value)
        code = bits_complete(&bits, reader->parts[0].ac, code);
    if (code.value || code.run == RUN_OF_SIXTEEN) {
        pass_code(walker, data, (struct skim_code){(uint16_t)(1 << code.run), code.bits},
                  code.value, select);
    } else if (code.run == RUN_INVALID) {
        walker->position = reader->end + 1;
        walker->block = SKIM_RUN_BLOCKS;
    } else {
        reader->empty_blocks = bits_take_end_of_band(&bits, code) - 1;
        pass_code(walker, data, (struct skim_code){0, (uint16_t)(code.bits + code.run)}, false,
                  select);
        pass_empty_blocks(walker, data);
    }
}

/* False at the end of the run. */
INLINED bool take_step(struct walker *walker, const uint8_t *data, bit_selector *select)
{
    const struct skim_code *code = &walker->skim->codes[walker->bits >> (64 - CODE_LOOKUP_BITS)];
    refill(walker, data); /* After the look-up, which then need not wait for it. */
    if (__builtin_expect(code->bits != 0, 1))
        pass_code(walker, data, *code, true, select);
    else
        pass_rare_code(walker, data, select);
    return walker->block < SKIM_RUN_BLOCKS;
}

/* Takes one walker or two, until one of them is at its end. */
INLINED void walk(struct walker *walkers, int count, const uint8_t *data, bit_selector *select)
{
    for (int i = 0; i < count; i++)
        pass_empty_blocks(&walkers[i], data);
    struct walker first = walkers[0], second = walkers[count - 1];
    if (first.block == SKIM_RUN_BLOCKS || second.block == SKIM_RUN_BLOCKS)
        return;
    if (count == 1)
        while (take_step(&first, data, select))
            continue;
    else
        while (take_step(&first, data, select) && take_step(&second, data, select))
            continue;
    walkers[count - 1] = second;
    walkers[0] = first;
}

#if defined(__x86_64__)

WITH_BMI2 static inline uint64_t select_bit_bmi2(uint64_t bit, uint64_t mask)
{
    return _pdep_u64(bit, mask);
}

WITH_BMI2 static void walk_bmi2(struct walker *walkers, int count, const uint8_t *data)
{
    walk(walkers, count, data, select_bit_bmi2);
}

#endif

static void walk_to_an_end(const struct jpeg_entropy *entropy, struct walker *walkers, int count)
{
#if defined(__x86_64__)
    if (entropy->use_bmi2) {
        walk_bmi2(walkers, count, entropy->data);
        return;
    }
#endif
    walk(walkers, count, entropy->data, select_bit);
}

static uint64_t *masks_of_strip(const struct skimming *skimming, int strip)
{
    return skimming->masks +
           strip % (skimming->most_lag + 1) * skimming->entropy->strip.block_count;
}

static uint64_t *masks_of_run(const struct skimming *skimming, const struct skim_scan *skim)
{
    const struct entropy_scan *scan = skim->scan;
    return masks_of_strip(skimming, skim->row / scan->rows_per_strip) +
           scan->reader.places[0].first + skim->row % scan->rows_per_strip * scan->row_step +
           skim->x;
}

static bool start_run(const struct skimming *skimming, struct walker *walker, struct error *err)
{
    struct skim_scan *skim = walker->skim;
    struct entropy_scan *scan = skim->scan;
    skim->length = jpeg_entropy_take_run(skimming->entropy, scan,
                                         min_int(scan->across - skim->x, SKIM_RUN_BLOCKS));
    if (!skim->length)
        return jpeg_fail_irregular(err);
    size_t length = (size_t)skim->length;
    *walker = (struct walker){skim, scan->reader.bits.position, SKIM_RUN_BLOCKS - length,
                              .ahead = skim->band};
    memcpy(skim->nonzero + walker->block, masks_of_run(skimming, skim), length * sizeof(uint64_t));
    skim->starts[walker->block] = (uint32_t)walker->position;
    return deadline_check(skimming->entropy->deadline, err);
}

static bool finish_run(const struct skimming *skimming, const struct walker *walker,
                       struct error *err)
{
    struct skim_scan *skim = walker->skim;
    struct entropy_scan *scan = skim->scan;
    int length = skim->length, first = SKIM_RUN_BLOCKS - length;
    /* A scan of another band may have added to the masks meanwhile. */
    uint64_t *masks = masks_of_run(skimming, skim);
    for (int i = 0; i < length; i++)
        masks[i] |= skim->nonzero[first + i];
    memcpy(skim->all_starts + skim->row * scan->row_step + skim->x, skim->starts + first,
           (size_t)length * sizeof *skim->starts);
    skim->x = (skim->x + length) % scan->across;
    skim->row += !skim->x;
    scan->reader.bits.position = walker->position;
    return walker->position <= scan->reader.end || jpeg_fail_irregular(err);
}

static bool has_work(const struct skim_scan *skim, int round)
{
    return skim->row <
           min_int((round + 1 - skim->lag) * skim->scan->rows_per_strip, skim->scan->down);
}

/* Takes each scan through a strip. */
static bool skim_round(const struct skimming *skimming, int round, struct error *err)
{
    memset(masks_of_strip(skimming, round), 0,
           (size_t)skimming->entropy->strip.block_count * sizeof *skimming->masks);
    struct walker walkers[2];
    for (int count = 0, next = 0; count || next < skimming->scan_count;) {
        struct walker *idle;
        if (count < 2 && next < skimming->scan_count) {
            idle = &walkers[count++];
            idle->skim = skimming->scans[next++];
        } else {
            walk_to_an_end(skimming->entropy, walkers, count);
            idle = &walkers[walkers[0].block < SKIM_RUN_BLOCKS];
            if (!finish_run(skimming, idle, err))
                return false;
        }
        if (!has_work(idle->skim, round))
            *idle = walkers[--count];
        else if (!start_run(skimming, idle, err))
            return false;
    }
    return true;
}

static bool is_skimmed(const struct jpeg_scan *scan)
{
    return scan->first > 0;
}

/* Reads a strip of the scans that have DC coefficients, as the CPU does. */
static bool read_other_scans(struct jpeg_entropy *entropy, const struct skim_results *results,
                             int strip, struct error *err)
{
    const struct jpeg_strip *read = &entropy->strip;
    memset(read->dcs, 0, (size_t)read->block_count * sizeof *read->dcs);
    for (int i = 0; i < entropy->script.scan_count; i++) {
        const struct jpeg_scan *scan = &entropy->scans[i].reader.scan;
        if (is_skimmed(scan))
            continue;
        if (!jpeg_entropy_read_scan(entropy, &entropy->scans[i], strip, err))
            return false;
        for (int part = 0; scan->kind == SCAN_SEQUENTIAL && part < scan->part_count; part++) {
            const int *first = &entropy->first_blocks[scan->parts[part].component];
            size_t count = (size_t)(first[1] - first[0]);
            memcpy(results->starts[i][part] + (size_t)strip * count, read->ac_starts + *first,
                   count * sizeof *read->ac_starts);
        }
    }
    for (int i = 0; i < entropy->script.markers.components; i++) {
        const int *first = &entropy->first_blocks[i];
        size_t count = (size_t)(first[1] - first[0]);
        memcpy(results->dcs[i] + (size_t)strip * count, read->dcs + *first,
               count * sizeof *read->dcs);
    }
    return true;
}

static struct skim_code skim_code_for(struct code_entry code)
{
    if (code.value)
        return (struct skim_code){(uint16_t)(1 << code.run), code.bits};
    int run = code.run >> 4, size = code.run & 15;
    if (size)
        return (struct skim_code){(uint16_t)(1 << run), (uint16_t)(code.bits + size)};
    return (struct skim_code){0, run ? 0 : code.bits};
}

static int longest_first(const void *a, const void *b)
{
    size_t left = (*(struct skim_scan *const *)a)->scan->size;
    size_t right = (*(struct skim_scan *const *)b)->scan->size;
    return (left < right) - (left > right);
}

static void open_scans(struct skimming *skimming, const struct skim_results *results,
                       struct skim_scan *skim)
{
    for (int i = 0; i < skimming->entropy->script.scan_count; i++) {
        struct entropy_scan *scan = &skimming->entropy->scans[i];
        if (!is_skimmed(&scan->reader.scan))
            continue;
        *skim = (struct skim_scan){.band = jpeg_band_mask(&scan->reader.scan),
                                   .scan = scan,
                                   .all_starts = results->starts[i][0]};
        for (int code = 0; code < COUNT_OF(skim->codes); code++)
            skim->codes[code] = skim_code_for(scan->reader.parts[0].ac->codes[code]);
        skimming->most_lag = max_int(skimming->most_lag, scan->reader.scan.low_bit);
        skimming->scans[skimming->scan_count++] = skim++;
    }
    for (int i = 0; i < skimming->scan_count; i++)
        skimming->scans[i]->lag =
            skimming->most_lag - skimming->scans[i]->scan->reader.scan.low_bit;
    qsort(skimming->scans, (size_t)skimming->scan_count, sizeof(struct skim_scan *), longest_first);
}

size_t jpeg_skim_bytes(const struct jpeg_markers *markers)
{
    return JPEG_MAX_SCANS * sizeof(struct skim_scan) +
           (JPEG_HIGHEST_LOW_BIT + 1) * (size_t)jpeg_blocks_in_strip(markers) * sizeof(uint64_t);
}

double jpeg_skim_seconds(const struct jpeg_markers *markers, size_t file_size)
{
    return 0.5 * jpeg_entropy_seconds(markers, file_size);
}

bool jpeg_skim(struct jpeg_entropy *entropy, const struct skim_results *results,
               struct buffer_pool *pool, struct error *err)
{
    struct buffer *memory = buffer_new(pool, jpeg_skim_bytes(&entropy->script.markers), err);
    if (!memory)
        return false;
    struct skim_scan *scans = (struct skim_scan *)memory->data;
    struct skimming skimming = {entropy, .masks = (uint64_t *)(scans + JPEG_MAX_SCANS)};
    entropy->data = results->data;
    open_scans(&skimming, results, scans);
    bool ok = true;
    for (int strip = 0; ok && strip < entropy->strip_count; strip++)
        ok = read_other_scans(entropy, results, strip, err);
    for (int round = 0; ok && round < entropy->strip_count + skimming.most_lag; round++)
        ok = skim_round(&skimming, round, err);
    buffer_release(memory);
    return ok;
}
