#include "compute/codecs/jpeg/preamble.h"

#include "compute/base/bytes.h"
#include "compute/codecs/jpeg/markers.h"
#include "compute/codecs/jpeg/metadata.h"
#include "compute/codecs/jpeg/quantizers.h"
#include "compute/codecs/quality.h"

/* Restart intervals let threads share a picture. Smaller ones get none, which slow some decoders.
 */
#define INTERVAL_PIXELS (1 << 18)
#define INTERVALS_FROM_PIXELS (1 << 20)

#define FILE_START LITERAL("\xff\xd8")
/* The segments after the metadata, with the largest tables. */
#define MOST_SEGMENT_BYTES (192 + JPEG_CODE_TABLES * (1 + sizeof(struct jpeg_code_table)))

struct jpeg_grid jpeg_written_grid(struct shape shape, const struct encode_options *options)
{
    int side = !wants_full_chroma(options) && has_color(shape.channels) ? 2 : 1;
    return jpeg_grid_of(shape.width, shape.height, side, side, shape.channels);
}

void jpeg_preamble_init(struct jpeg_preamble *preamble, struct shape shape,
                        const struct encode_options *options)
{
    struct jpeg_grid grid = jpeg_written_grid(shape, options);
    *preamble = (struct jpeg_preamble){shape, grid, grid.mcu_count, .options = options};
    if ((int64_t)shape.width * shape.height >= INTERVALS_FROM_PIXELS) {
        int rows = (int)round_up((size_t)divide_up(INTERVAL_PIXELS, shape.width), 16);
        preamble->interval = min_int(rows / (8 * grid.down) * grid.mcus_across, grid.mcu_count);
    }
    preamble->intervals = divide_up(grid.mcu_count, preamble->interval);
    jpeg_choose_quantizers(preamble->quantizers, options, grid.across > 1);
}

int jpeg_code_count(const struct jpeg_code_table *table)
{
    int count = 0;
    for (int i = 0; i < JPEG_LONGEST_CODE; i++)
        count += table->counts[i];
    return count;
}

/* Each of these writes a segment's payload, and returns its end. */
typedef uint8_t *payload_writer(const struct jpeg_preamble *preamble, uint8_t *to);

static uint8_t *write_quantizers(const struct jpeg_preamble *preamble, uint8_t *to)
{
    for (int table = 0; table <= has_color(preamble->shape.channels); table++) {
        *to++ = (uint8_t)table;
        for (int i = 0; i < 64; i++)
            *to++ = (uint8_t)preamble->quantizers[table].steps[jpeg_zigzag(i)];
    }
    return to;
}

static uint8_t *write_frame(const struct jpeg_preamble *preamble, uint8_t *to)
{
    *to++ = 8; /* Bits to a sample. */
    to = store_be16(to, (uint32_t)preamble->shape.height);
    to = store_be16(to, (uint32_t)preamble->shape.width);
    *to++ = (uint8_t)preamble->shape.channels;
    for (int i = 0; i < preamble->shape.channels; i++) {
        *to++ = (uint8_t)(i + 1);
        *to++ = (uint8_t)(i ? 0x11 : preamble->grid.across << 4 | preamble->grid.down);
        *to++ = i > 0;
    }
    return to;
}

static uint8_t *write_code_tables(const struct jpeg_preamble *preamble, uint8_t *to)
{
    for (int i = 0; i < jpeg_code_table_count(preamble->shape.channels); i++) {
        const struct jpeg_code_table *table = &preamble->tables[i];
        *to++ = (uint8_t)(i % 2 << 4 | i / 2);
        to = store_bytes(to, (struct bytes){table->counts, sizeof table->counts});
        to = store_bytes(to, (struct bytes){table->symbols, (size_t)jpeg_code_count(table)});
    }
    return to;
}

static uint8_t *write_interval(const struct jpeg_preamble *preamble, uint8_t *to)
{
    return store_be16(to, (uint32_t)preamble->interval);
}

static uint8_t *write_scan_header(const struct jpeg_preamble *preamble, uint8_t *to)
{
    *to++ = (uint8_t)preamble->shape.channels;
    for (int i = 0; i < preamble->shape.channels; i++) {
        *to++ = (uint8_t)(i + 1);
        *to++ = i ? 0x11 : 0;
    }
    return store_bytes(to, LITERAL("\0\x3f\0")); /* Every coefficient, with all its bits. */
}

static uint8_t *write_segment(const struct jpeg_preamble *preamble, uint8_t *to, uint32_t marker,
                              payload_writer *write_payload)
{
    uint8_t *length = store_be16(to, 0xff00 | marker), *end = write_payload(preamble, length + 2);
    store_be16(length, (uint32_t)(end - length));
    return end;
}

static uint8_t *write_segments(const struct jpeg_preamble *preamble, uint8_t *to)
{
    to = write_segment(preamble, to, MARKER_DQT, write_quantizers);
    to = write_segment(preamble, to, MARKER_SOF0, write_frame);
    to = write_segment(preamble, to, MARKER_DHT, write_code_tables);
    if (preamble->intervals > 1)
        to = write_segment(preamble, to, MARKER_DRI, write_interval);
    return write_segment(preamble, to, MARKER_SOS, write_scan_header);
}

size_t jpeg_preamble_most_size(const struct jpeg_preamble *preamble)
{
    return FILE_START.size + jpeg_metadata_size(preamble->options) + MOST_SEGMENT_BYTES;
}

size_t jpeg_preamble_size(const struct jpeg_preamble *preamble)
{
    uint8_t segments[MOST_SEGMENT_BYTES];
    return FILE_START.size + jpeg_metadata_size(preamble->options) +
           (size_t)(write_segments(preamble, segments) - segments);
}

uint8_t *jpeg_preamble_write(const struct jpeg_preamble *preamble, uint8_t *to)
{
    to = jpeg_write_metadata(store_bytes(to, FILE_START), preamble->options);
    return write_segments(preamble, to);
}
