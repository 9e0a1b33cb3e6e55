#include "compute/executors/gpu/jpeg/coefficients.h"

#include "compute/executors/gpu/jpeg/layout.h"

/* On average. The usual scripts have four or five bands of luma, and two of chroma. */
#define MOST_BANDS_PER_BLOCK 24

struct band_totals {
    size_t bands, starts;
};

static struct band_totals most_bands(struct jpeg_grid grid)
{
    return (struct band_totals){JPEG_MAX_SCANS,
                                MOST_BANDS_PER_BLOCK * (size_t)jpeg_block_count(grid)};
}

static size_t bytes_for(struct jpeg_grid grid, struct band_totals totals, size_t file_size)
{
    return sizeof(struct jpeg_coefficients) + totals.bands * sizeof(struct jpeg_band) +
           totals.starts * sizeof(u32) +
           round_up((size_t)jpeg_block_count(grid) * sizeof(i16), sizeof(u32)) + file_size +
           SKIM_DATA_SLACK;
}

size_t jpeg_coefficients_bytes(const struct jpeg_markers *markers, struct jpeg_grid grid,
                               size_t file_size)
{
    return jpeg_entropy_bytes(markers, file_size) + jpeg_skim_bytes(markers) +
           bytes_for(grid, most_bands(grid), file_size);
}

static size_t blocks_of(struct jpeg_grid grid, int component)
{
    return (size_t)grid.mcu_count * (size_t)(component ? 1 : grid.across * grid.down);
}

static int bands_in(const struct jpeg_scan *scan)
{
    return scan->last ? scan->part_count : 0;
}

static struct band_totals count_bands(const struct jpeg_entropy *entropy, struct jpeg_grid grid)
{
    struct band_totals totals = {0};
    for (int i = 0; i < entropy->script.scan_count; i++) {
        const struct jpeg_scan *scan = &entropy->scans[i].reader.scan;
        for (int part = 0; part < bands_in(scan); part++, totals.bands++)
            totals.starts += blocks_of(grid, scan->parts[part].component);
    }
    return totals;
}

bool jpeg_coefficients_fit(const struct jpeg_entropy *entropy, struct jpeg_grid grid)
{
    struct band_totals totals = count_bands(entropy, grid);
    return totals.starts <= most_bands(grid).starts && entropy->size <= SKIM_LARGEST_FILE &&
           bytes_for(grid, totals, entropy->size) <= UINT32_MAX;
}

static void describe_band(struct jpeg_band *band, const struct entropy_scan *scan, int part,
                          size_t starts_offset)
{
    const struct jpeg_scan *header = &scan->reader.scan;
    bool has_whole_mcus = header->part_count > 1;
    *band = (struct jpeg_band){
        .component = header->parts[part].component,
        .across = has_whole_mcus ? INT32_MAX : scan->across,
        .down = has_whole_mcus ? INT32_MAX : scan->down,
        .first = max_int(header->first, 1),
        .last = header->last,
        .low_bit = header->low_bit,
        .refines = header->kind == SCAN_AC_REFINE,
        .starts_offset = (u32)starts_offset,
    };
    struct huffman_spec spec = scan->reader.parts[part].ac->spec;
    memcpy(band->counts, spec.counts, sizeof band->counts);
    memcpy(band->symbols, spec.symbols, (size_t)spec.symbol_count);
}

/* Writes all that comes from the headers, and says where the rest belongs. */
static void lay_out(struct jpeg_coefficients *picture, const struct jpeg_entropy *entropy,
                    struct skim_results *results)
{
    uint8_t *base = (uint8_t *)picture;
    struct jpeg_grid grid = picture->grid;
    struct jpeg_band *band = (struct jpeg_band *)(picture + 1);
    size_t offset = sizeof *picture + (size_t)picture->band_count * sizeof *band;
    for (int i = 0; i < entropy->script.scan_count; i++) {
        for (int part = 0; part < bands_in(&entropy->scans[i].reader.scan); part++, band++) {
            describe_band(band, &entropy->scans[i], part, offset);
            results->starts[i][part] = (u32 *)(base + offset);
            offset += blocks_of(grid, band->component) * sizeof(u32);
        }
    }
    picture->dcs_offset = (u32)offset;
    for (int i = 0; i < entropy->script.markers.components; i++) {
        results->dcs[i] = (i16 *)(base + offset);
        offset += blocks_of(grid, i) * sizeof(i16);
        for (int k = 0; k < 64; k++)
            picture->quantizers[i][k] = (u16)jpeg_quantizer_step(&entropy->script.components[i], k);
    }
    picture->data_offset = (u32)round_up(offset, sizeof(u32));
    results->data = base + picture->data_offset;
}

struct buffer *jpeg_coefficients_skim(struct jpeg_entropy *entropy, struct jpeg_grid grid,
                                      struct buffer_pool *pool, struct error *err)
{
    struct band_totals totals = count_bands(entropy, grid);
    struct buffer *out = buffer_new(pool, bytes_for(grid, totals, entropy->size), err);
    if (!out)
        return NULL;
    struct jpeg_coefficients *picture = (struct jpeg_coefficients *)out->data;
    struct skim_results results = {0};
    *picture = (struct jpeg_coefficients){grid, .band_count = (i32)totals.bands};
    lay_out(picture, entropy, &results);
    if (!jpeg_skim(entropy, &results, pool, err)) {
        buffer_release(out);
        return NULL;
    }
    out->size = picture->data_offset + entropy->size + JPEG_READ_AHEAD;
    return out;
}

struct buffer *jpeg_coefficients_new(struct bytes file, struct buffer_pool *pool,
                                     const struct deadline *deadline, struct error *err)
{
    struct jpeg_entropy entropy;
    struct jpeg_grid grid;
    struct buffer *out = NULL;
    if (jpeg_entropy_open(&entropy, file, pool, deadline, err) &&
        ((jpeg_grid_read(&entropy.script, &grid) && jpeg_coefficients_fit(&entropy, grid)) ||
         fail(err, ERR_UNSUPPORTED_FORMAT, "a device does not take the JPEG's kind")))
        out = jpeg_coefficients_skim(&entropy, grid, pool, err);
    jpeg_entropy_close(&entropy);
    return out;
}
