#include "compute/executors/gpu/jpeg_scan.h"

#include <string.h>

#include "compute/codecs/jpeg_markers.h"
#include "kernels/maths/huffman.h"

#define PIECE_BITS 2048
/* In photos, all but a few walks in a thousand have fallen into step after this many bits. */
#define RUN_UP_BITS 12288
#define LARGEST_SCAN (256 * MIB) /* So that bit positions fit 32 bits. */
#define SHORT_ENTRIES (1 << HUFFMAN_SHORT_BITS)
/* All 162 codes may be just too long for the short entries. */
#define MOST_ENTRIES (SHORT_ENTRIES + (162 << (15 - HUFFMAN_SHORT_BITS)) + 1)
#define INVALID_ENTRY (HUFFMAN_INVALID | 1)

#define END_OF_BLOCK 0x00
#define SIXTEEN_ZEROS 0xF0

/* A symbol is a run of zeros, which is none for DC, and the number of bits in the value. */
static uint16_t entry_of(int length, int symbol, bool is_dc)
{
    int size = symbol & 15;
    int entry = (length + size) | ((symbol >> 4) + 1) << HUFFMAN_ADVANCE_SHIFT;
    if (is_dc || (size >= 1 && size <= 10))
        return entry;
    if (symbol == END_OF_BLOCK)
        return entry | HUFFMAN_ENDS_BLOCK;
    return symbol == SIXTEEN_ZEROS ? entry | HUFFMAN_NO_VALUE : INVALID_ENTRY;
}

/* Writes the entries of the codes of `shortest` to `longest` bits, and returns their number. */
static uint32_t write_entries(uint16_t *to, struct huffman_spec *spec, int shortest, int longest,
                              bool is_dc)
{
    uint32_t count = 0;
    for (int length = shortest; spec->counts && length <= longest; length++) {
        for (int i = 0; i < spec->counts[length - 1]; i++) {
            uint16_t entry = entry_of(length, *spec->symbols++, is_dc);
            for (int n = 1 << (longest - length); n > 0; n--)
                to[count++] = entry;
        }
    }
    return count;
}

static struct huffman_table append_table(struct buffer *out, struct huffman_spec spec, bool is_dc)
{
    uint16_t *entries = (uint16_t *)(out->data + out->size);
    uint32_t short_count = write_entries(entries, &spec, 1, HUFFMAN_SHORT_BITS, is_dc);
    struct huffman_table table = {
        .offset = (u32)out->size,
        .long_first = short_count << (16 - HUFFMAN_SHORT_BITS),
        .long_count =
            write_entries(entries + SHORT_ENTRIES, &spec, HUFFMAN_SHORT_BITS + 1, 16, is_dc),
    };
    entries[SHORT_ENTRIES + table.long_count] = INVALID_ENTRY;
    out->size += round_up((SHORT_ENTRIES + table.long_count + 1) * sizeof *entries, 16);
    return table;
}

static void append_tables(struct buffer *out, const struct jpeg_layout *layout)
{
    struct huffman_scan *scan = (struct huffman_scan *)out->data;
    for (int i = 0; i < JPEG_TABLES; i++) {
        scan->tables[i] = append_table(out, layout->dc[i], true);
        scan->tables[JPEG_TABLES + i] = append_table(out, layout->ac[i], false);
    }
    /* Where all blocks have the same tables, a walk could never learn which of them it is in. */
    scan->period = 1;
    for (int i = 0; i < layout->block_count; i++) {
        u32 tables = layout->blocks[i].dc | layout->blocks[i].ac << 2;
        scan->block_tables |= tables << (4 * i);
        if (tables != (scan->block_tables & 15))
            scan->period = layout->block_count;
    }
}

/* Copies up to the next marker, without the zero that follows each FF. Returns the marker or 0. */
static int append_unstuffed(struct buffer *out, struct bytes *coded)
{
    for (;;) {
        const uint8_t *escape = coded->size < 2 ? NULL : memchr(coded->data, 0xFF, coded->size - 1);
        if (!escape)
            return 0;
        size_t length = (size_t)(escape - coded->data);
        memcpy(out->data + out->size, coded->data, length + 1);
        *coded = (struct bytes){escape + 2, coded->size - length - 2};
        out->size += length;
        if (escape[1])
            return escape[1];
        out->size++;
    }
}

/* Cuts up what lies between two markers: the bytes of `out` from `start` on. */
static void add_pieces(struct buffer *out, size_t start, int blocks)
{
    struct huffman_scan *scan = (struct huffman_scan *)out->data;
    struct huffman_piece *pieces = (struct huffman_piece *)(out->data + scan->pieces_offset);
    /* The last byte is padded with ones. Every code has a zero, so none starts among them. */
    u32 padding = min_int(__builtin_ctz(~(unsigned)out->data[out->size - 1]), 7);
    u32 first = (u32)(start - scan->data_offset) * 8;
    u32 end = (u32)(out->size - scan->data_offset) * 8 - padding;
    for (u32 begin = first; begin < end; begin += PIECE_BITS) {
        bool is_last = end - begin <= PIECE_BITS;
        pieces[scan->piece_count++] = (struct huffman_piece){
            .run_up = begin - first > RUN_UP_BITS ? begin - RUN_UP_BITS : first,
            .begin = begin,
            .end = is_last ? end : begin + PIECE_BITS,
            .blocks_due = is_last ? blocks : 0,
        };
    }
}

static bool append_data(struct buffer *out, struct jpeg_layout *layout, int interval)
{
    struct bytes coded = layout->scan;
    for (int left = layout->mcu_count, index = 0; left > 0; left -= interval, index++) {
        size_t start = out->size;
        int marker = append_unstuffed(out, &coded);
        if (marker != (left <= interval ? MARKER_EOI : MARKER_RST0 + index % 8) ||
            out->size == start)
            return false;
        add_pieces(out, start, min_int(left, interval) * layout->block_count);
    }
    layout->scan.size -= coded.size;
    return true;
}

struct buffer *jpeg_scan_new(struct jpeg_layout *layout, struct buffer_pool *pool,
                             struct error *err)
{
    size_t size = layout->scan.size;
    if (size > LARGEST_SCAN) {
        set_error(err, ERR_UNSUPPORTED_FORMAT, "the JPEG is too large for a device");
        return NULL;
    }
    int interval = layout->restart_interval ? layout->restart_interval : layout->mcu_count;
    size_t intervals = min_size(divide_up(layout->mcu_count, interval), size / 3);
    size_t head = round_up(sizeof(struct huffman_scan), 16);
    size_t tables = 2 * JPEG_TABLES * round_up(MOST_ENTRIES * sizeof(uint16_t), 16);
    size_t pieces = (size / (PIECE_BITS / 8) + intervals) * sizeof(struct huffman_piece);
    struct buffer *out = buffer_new(pool, head + tables + pieces + size, err);
    if (!out)
        return NULL;

    struct huffman_scan *scan = memset(out->data, 0, head);
    out->size = head;
    append_tables(out, layout);
    scan->pieces_offset = (u32)out->size;
    out->size += pieces;
    scan->data_offset = (u32)out->size;
    if (append_data(out, layout, interval))
        return out;
    buffer_release(out);
    set_error(err, ERR_DAMAGED_IMAGE, "the JPEG is cut off, or its markers are irregular");
    return NULL;
}
