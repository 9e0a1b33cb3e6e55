/* What the tests and the fuzzers hold rasterd's own JPEG decoders to. */
#pragma once

#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/read_baseline.h"
#include "compute/executors/gpu/jpeg/coefficients.h"
#include "compute/executors/gpu/jpeg/layout.h"
#include "tests/unit/exact_copy.h"

static inline bool compare_rows(j_decompress_ptr jpeg, const struct image *image)
{
    size_t size = shape_row_bytes(image->shape);
    if (size != (size_t)jpeg->output_width * (size_t)jpeg->output_components ||
        (int)jpeg->output_height != image->shape.height)
        return false;
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, (JDIMENSION)size, 1);
    for (int y = 0; y < image->shape.height; y++)
        if (!jpeg_read_scanlines(jpeg, row, 1) || memcmp(*row, image_at(image, 0, y), size))
            return false;
    return true;
}

/* Whether libjpeg alone loses nothing of the file, and gives these pixels at that scale. */
static inline bool libjpeg_gives(struct bytes file, int eighths, const struct image *image)
{
    struct error err;
    struct jpeg_trap trap;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_trap_init(&trap, &err)};
    jpeg_create_decompress(&jpeg);
    if (setjmp(trap.escape)) {
        jpeg_destroy_decompress(&jpeg);
        return false;
    }
    jpeg_mem_src(&jpeg, file.data, file.size);
    jpeg_read_header(&jpeg, TRUE);
    jpeg_start_at_scale(&jpeg, eighths);
    bool same = compare_rows(&jpeg, image);
    jpeg_destroy_decompress(&jpeg);
    return same;
}

enum entropy_outcome { ENTROPY_READ, ENTROPY_REFUSED, ENTROPY_DIFFERS };

static inline bool strips_are_equal(struct jpeg_strip a, struct jpeg_strip b)
{
    return !memcmp(a.blocks, b.blocks, (size_t)a.block_count * sizeof *a.blocks) &&
           !memcmp(a.dcs, b.dcs, (size_t)a.block_count * sizeof *a.dcs);
}

/* Reads a strip of a skimmed picture as a device does, and compares it with the latest. */
static inline enum entropy_outcome read_skimmed_strip(const struct jpeg_coefficients *picture,
                                                      const struct jpeg_entropy *entropy, int strip)
{
    enum entropy_outcome outcome = ENTROPY_READ;
    for (int i = 0, component = 0; i < entropy->strip.block_count; i++) {
        component += i == entropy->first_blocks[component + 1];
        int across = jpeg_plane_of(picture->grid, component).blocks_across;
        int index = i - entropy->first_blocks[component];
        int y = strip * entropy->script.components[component].down + index / across;
        int16_t block[64];
        if (!jpeg_read_bands(picture, component, index % across, y, block, 1))
            return ENTROPY_REFUSED;
        if (block[0] != entropy->strip.dcs[i] ||
            memcmp(block + 1, entropy->strip.blocks[i] + 1, 63 * sizeof *block))
            outcome = ENTROPY_DIFFERS;
    }
    return outcome;
}

/* Whether a device's route has the same outcome and coefficients as the CPU's. */
static inline bool skimming_agrees(struct bytes file, struct buffer_pool *pool, bool use_bmi2)
{
    struct jpeg_entropy skimmed, read;
    struct jpeg_grid grid;
    struct error err;
    bool agrees = true;
    if (jpeg_entropy_open(&skimmed, file, pool, NULL, &err) &&
        jpeg_grid_read(&skimmed.script, &grid) && jpeg_coefficients_fit(&skimmed, grid)) {
        skimmed.use_bmi2 &= use_bmi2;
        struct buffer *made = jpeg_coefficients_skim(&skimmed, grid, pool, &err);
        struct jpeg_coefficients *picture = exact_copy(made);
        bool ok = jpeg_entropy_open(&read, file, pool, NULL, &err), is_sound = picture, same = true;
        for (int i = 0; i < read.strip_count; i++) {
            ok = ok && jpeg_entropy_read_strip(&read, &err);
            enum entropy_outcome outcome =
                is_sound ? read_skimmed_strip(picture, &read, i) : ENTROPY_REFUSED;
            is_sound = outcome != ENTROPY_REFUSED;
            same &= outcome == ENTROPY_READ;
        }
        agrees = ok ? same : !is_sound;
        jpeg_entropy_close(&read);
        free(picture);
        buffer_release(made);
    }
    jpeg_entropy_close(&skimmed);
    return agrees;
}

/* Reads a row of MCUs, and compares it with the latest strip of `entropy`. */
static inline enum entropy_outcome read_baseline_strip(struct baseline_reader *reader,
                                                       const struct jpeg_entropy *entropy)
{
    const struct scan_reader *scan = &entropy->scans->reader;
    enum entropy_outcome outcome = ENTROPY_READ;
    for (int x = 0; x < entropy->mcus_across; x++) {
        int16_t blocks[JPEG_MAX_MCU_BLOCKS][64] = {0}, (*pointers[JPEG_MAX_MCU_BLOCKS])[64];
        for (int i = 0; i < JPEG_MAX_MCU_BLOCKS; i++)
            pointers[i] = &blocks[i];
        if (!baseline_read_mcu(reader, pointers))
            return ENTROPY_REFUSED;
        for (int i = 0; i < scan->place_count; i++) {
            int index = scan->places[i].first + x * scan->places[i].step;
            for (int k = 0; k < 64; k++)
                if (blocks[i][jpeg_zigzag(k)] !=
                    (k ? entropy->strip.blocks[index][k] : entropy->strip.dcs[index]))
                    outcome = ENTROPY_DIFFERS;
        }
    }
    return outcome;
}

/* Whether pairs of codes give the same outcome and coefficients as single ones. */
static inline bool baseline_agrees(struct bytes file, struct buffer_pool *pool, bool use_bmi2)
{
    struct jpeg_entropy paired, read;
    struct error err;
    bool agrees = true;
    if (jpeg_entropy_open(&paired, file, pool, NULL, &err) && paired.script.markers.single_scan) {
        paired.use_bmi2 &= use_bmi2;
        struct baseline_reader reader;
        baseline_reader_init(&reader, &paired);
        bool ok = agrees = jpeg_entropy_open(&read, file, pool, NULL, &err);
        for (int i = 0; ok && agrees && i < read.strip_count; i++) {
            ok = jpeg_entropy_read_strip(&read, &err);
            agrees = read_baseline_strip(&reader, &read) == (ok ? ENTROPY_READ : ENTROPY_REFUSED);
        }
        jpeg_entropy_close(&read);
    }
    jpeg_entropy_close(&paired);
    return agrees;
}

/* Compares the loops for this processor with the general ones, and each way of reading. */
static inline enum entropy_outcome read_entropy_every_way(struct bytes file,
                                                          struct buffer_pool *pool)
{
    struct jpeg_entropy fast, general;
    struct error err;
    bool ok = jpeg_entropy_open(&fast, file, pool, NULL, &err);
    bool same = jpeg_entropy_open(&general, file, pool, NULL, &err) == ok;
    general.use_bmi2 = false;
    for (int i = 0; ok && same && i < fast.strip_count; i++) {
        ok = jpeg_entropy_read_strip(&fast, &err);
        /* A strip that fails may hold what lay beyond its data. */
        same = jpeg_entropy_read_strip(&general, &err) == ok &&
               (!ok || strips_are_equal(fast.strip, general.strip));
    }
    jpeg_entropy_close(&fast);
    jpeg_entropy_close(&general);
    for (int use_bmi2 = 0; use_bmi2 < 2; use_bmi2++)
        same =
            same && skimming_agrees(file, pool, use_bmi2) && baseline_agrees(file, pool, use_bmi2);
    return !same ? ENTROPY_DIFFERS : ok ? ENTROPY_READ : ENTROPY_REFUSED;
}
