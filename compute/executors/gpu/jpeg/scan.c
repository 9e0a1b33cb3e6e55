#include "compute/executors/gpu/jpeg/scan.h"

#include "compute/base/bytes.h"
#include "compute/codecs/jpeg/markers.h"
#include "compute/executors/gpu/jpeg/stuffing.h"

/* Long pieces are walked fewer times; short ones have a small file done sooner. */
#define SHORT_PIECE_BITS 2048
#define LONG_PIECE_BITS 4096
#define LONG_PIECES_FROM (512 * KIB)
#define LARGEST_SCAN (256 * MIB) /* So that bit positions fit 32 bits. */
/* Skip tables save a walk a third of its steps, but take the host longer than the other tables. */
#define SKIP_TABLES_FROM (128 * KIB)
/* Each list but a table's last is filled, by two of its 162 codes or more. */
#define MOST_ENTRIES                                                        \
    (HUFFMAN_TABLES * (HUFFMAN_SHORT_ENTRIES + 82 * HUFFMAN_LIST_ENTRIES) + \
     JPEG_TABLES * HUFFMAN_SHORT_ENTRIES)
#define HOST_DATA_BYTES (HUFFMAN_RUN_BYTES + LONG_PIECE_BITS / 8 + HUFFMAN_READ_AHEAD)
#define INVALID_ENTRY (1 | HUFFMAN_INVALID << HUFFMAN_ADVANCE_SHIFT)

#define END_OF_BLOCK 0x00
#define SIXTEEN_ZEROS 0xF0

/* A symbol is a run of zeros, which is none for DC, and the number of bits in the value. */
static uint16_t entry_of(int length, int symbol, bool is_dc)
{
    int size = symbol & 15, advance = (symbol >> 4) + 1;
    if (!is_dc && symbol == END_OF_BLOCK)
        advance = HUFFMAN_END_OF_BLOCK;
    else if (!is_dc && symbol != SIXTEEN_ZEROS && (size < 1 || size > 10))
        return INVALID_ENTRY;
    return (length + size) | size << HUFFMAN_SIZE_SHIFT | advance << HUFFMAN_ADVANCE_SHIFT;
}

static void fill(uint16_t *entries, int count, uint16_t entry)
{
    for (int i = 0; i < count; i++)
        entries[i] = entry;
}

/* Its lists go after the first `used` entries. Returns how many are used then. */
static int write_table(uint16_t *entries, int used, int index, struct huffman_spec spec)
{
    uint16_t *table = entries + index * HUFFMAN_SHORT_ENTRIES;
    int code = 0; /* As the first of 16 bits. */
    for (int length = 1; spec.counts && length <= 16; length++) {
        int span = 1 << (16 - length);
        for (int i = 0; i < spec.counts[length - 1]; i++, code += span) {
            uint16_t entry = entry_of(length, *spec.symbols++, index < JPEG_TABLES);
            int first = code / HUFFMAN_LIST_ENTRIES, rest = code % HUFFMAN_LIST_ENTRIES;
            if (length <= HUFFMAN_SHORT_BITS) {
                fill(table + first, span / HUFFMAN_LIST_ENTRIES, entry);
                continue;
            }
            if (!rest) {
                table[first] = used / HUFFMAN_LIST_ENTRIES << HUFFMAN_SIZE_SHIFT;
                fill(entries + used, HUFFMAN_LIST_ENTRIES, INVALID_ENTRY);
                used += HUFFMAN_LIST_ENTRIES;
            }
            fill(entries + used - HUFFMAN_LIST_ENTRIES + rest, span, entry);
        }
    }
    int filled = divide_up(code, HUFFMAN_LIST_ENTRIES);
    fill(table + filled, HUFFMAN_SHORT_ENTRIES - filled, INVALID_ENTRY);
    return used;
}

static uint16_t skip_entry(const uint16_t *table, int index)
{
    uint16_t skip = table[index];
    for (;;) {
        int bits = skip & HUFFMAN_BITS_MASK, advance = skip >> HUFFMAN_ADVANCE_SHIFT;
        if (!bits || advance >= HUFFMAN_END_OF_BLOCK)
            return skip;
        struct huffman_code next = {table[(index << bits) % HUFFMAN_SHORT_ENTRIES]};
        int more_bits = next.entry & HUFFMAN_BITS_MASK,
            more = (int)next.entry >> HUFFMAN_ADVANCE_SHIFT;
        bool ends = more == HUFFMAN_END_OF_BLOCK;
        if (!more_bits || bits + more_bits - (int)huffman_size(next) > HUFFMAN_SHORT_BITS ||
            (!ends && advance + more > HUFFMAN_MOST_SKIPPED))
            return skip;
        skip = (uint16_t)((bits + more_bits) | (ends ? more : advance + more)
                                                   << HUFFMAN_ADVANCE_SHIFT);
    }
}

/* They go after the first `used` entries. Returns how many are used then. */
static int write_skip_tables(struct huffman_scan *scan, uint16_t *entries, int used)
{
    scan->skip_distance = (u32)used - JPEG_TABLES * HUFFMAN_SHORT_ENTRIES;
    for (int table = JPEG_TABLES; table < HUFFMAN_TABLES; table++)
        for (int i = 0; i < HUFFMAN_SHORT_ENTRIES; i++)
            entries[used++] = skip_entry(entries + table * HUFFMAN_SHORT_ENTRIES, i);
    return used;
}

static void append_tables(struct buffer *out, const struct jpeg_layout *layout)
{
    struct huffman_scan *scan = (struct huffman_scan *)out->data;
    uint16_t *entries = (uint16_t *)(scan + 1);
    int used = HUFFMAN_TABLES * HUFFMAN_SHORT_ENTRIES;
    for (int i = 0; i < JPEG_TABLES; i++) {
        used = write_table(entries, used, i, layout->dc[i]);
        used = write_table(entries, used, JPEG_TABLES + i, layout->ac[i]);
    }
    if (scan->file_tail >= SKIP_TABLES_FROM)
        used = write_skip_tables(scan, entries, used);
    out->size = round_up(sizeof *scan + (size_t)used * sizeof *entries, 16);

    /* Where all blocks have the same tables, a walk could never learn which of them it is in. */
    scan->period = 1;
    for (int i = 0; i < layout->grid.mcu_blocks; i++) {
        u32 tables = layout->blocks[i].dc | (JPEG_TABLES + layout->blocks[i].ac) << 2;
        scan->block_tables |= tables << (4 * i);
        if (tables != (scan->block_tables & 15))
            scan->period = layout->grid.mcu_blocks;
    }
}

/* The ones that fill the last byte before the marker that the cursor has just passed. */
static u32 padding_bits(const struct stuffing_cursor *cursor)
{
    const uint8_t *last = cursor->coded.data + cursor->offset - 3;
    unsigned byte = huffman_is_stuffing(last[-1], *last) ? 0xff : *last;
    return (u32)min_int(__builtin_ctz(~byte), 7);
}

/* Cuts up the bits between two markers. */
static void add_pieces(struct huffman_scan *scan, u32 first, u32 end, int blocks, u32 piece_bits)
{
    struct huffman_piece *pieces = (struct huffman_piece *)((u8 *)scan + scan->pieces_offset);
    for (u32 begin = first; begin < end; begin += piece_bits) {
        bool is_last = end - begin <= piece_bits;
        pieces[scan->piece_count++] = (struct huffman_piece){
            .begin = begin,
            .end = is_last ? end : begin + piece_bits,
            .blocks_due = is_last ? blocks : 0,
        };
    }
}

static u32 *run_starts_of(struct huffman_scan *scan)
{
    return (u32 *)((u8 *)scan + scan->runs_offset);
}

static u32 piece_bits_for(size_t tail_size)
{
    return tail_size < LONG_PIECES_FROM ? SHORT_PIECE_BITS : LONG_PIECE_BITS;
}

/* Markers stay in the data, between the pieces. */
static bool find_pieces(struct huffman_scan *scan, struct stuffing_cursor cursor)
{
    int interval = scan->interval;
    if (cursor.coded.data[-1] == 0xff)
        return false;
    for (int left = scan->grid.mcu_count, index = 0; left > 0; left -= interval, index++) {
        u32 start = (u32)(cursor.offset - cursor.stuffing);
        int marker = stuffing_next_marker(&cursor);
        u32 end = (u32)(cursor.offset - cursor.stuffing) - 2;
        if (marker != (left <= interval ? MARKER_EOI : MARKER_RST0 + index % 8) || end == start)
            return false;
        /* Every code has a zero, so none starts in the padding. */
        add_pieces(scan, 8 * start, 8 * end - padding_bits(&cursor),
                   min_int(left, interval) * scan->grid.mcu_blocks,
                   piece_bits_for(scan->file_tail));
    }
    scan->stuffed_size = (u32)cursor.offset;
    return true;
}

struct buffer *jpeg_scan_new(const struct jpeg_layout *layout, int eighths,
                             struct buffer_pool *pool, struct error *err)
{
    size_t size = layout->scan.size;
    if (size == 0 || size > LARGEST_SCAN) {
        set_error(err, ERR_UNSUPPORTED_FORMAT, "the JPEG is empty, or too large for a device");
        return NULL;
    }
    int interval = layout->restart_interval ? layout->restart_interval : layout->grid.mcu_count;
    size_t intervals = min_size(divide_up(layout->grid.mcu_count, interval), size / 3);
    size_t head = round_up(sizeof(struct huffman_scan) + MOST_ENTRIES * sizeof(uint16_t), 16);
    size_t pieces = (size / (piece_bits_for(size) / 8) + intervals) * sizeof(struct huffman_piece);
    size_t runs = round_up((size / HUFFMAN_RUN_BYTES + 1) * sizeof(u32), 16);
    struct buffer *out = buffer_new(pool, head + runs + pieces + HOST_DATA_BYTES, err);
    if (!out)
        return NULL;

    struct huffman_scan *scan = scan_in(out);
    *scan = (struct huffman_scan){layout->grid, .file_tail = (u32)size, .interval = interval,
                                  .eighths = eighths};
    for (int i = 0; i < COUNT_OF(layout->quantizers) && layout->quantizers[i]; i++)
        for (int k = 0; k < 64; k++)
            scan->coefficients[i][k] = jpeg_zigzag(k) | layout->quantizers[i][k] << 8;
    append_tables(out, layout);
    scan->runs_offset = (u32)out->size;
    scan->pieces_offset = (u32)(out->size + runs);
    return out;
}

struct bytes jpeg_scan_tail(const struct huffman_scan *scan, struct bytes file)
{
    return bytes_from(file, file.size - scan->file_tail);
}

bool jpeg_scan_cut(struct buffer *buffer, struct bytes file, const u32 *run_counts)
{
    struct huffman_scan *scan = scan_in(buffer);
    struct stuffing_cursor cursor = {jpeg_scan_tail(scan, file), run_counts,
                                     .run_starts = run_starts_of(scan)};
    scan->piece_count = scan->stuffed_size = 0;
    if (!find_pieces(scan, cursor))
        scan->piece_count = 0;
    buffer->size = scan->pieces_offset + scan->piece_count * sizeof(struct huffman_piece);
    scan->data_offset = (u32)buffer->size;
    return scan->piece_count;
}

/* The host's data begins with the piece's run. A walk is the same wherever its piece lies. */
struct huffman_walk jpeg_scan_walk(struct huffman_scan *scan, struct bytes file,
                                   struct huffman_piece piece, u32 state)
{
    const u32 *starts = run_starts_of(scan);
    u32 run = 0;
    for (u32 end = (scan->stuffed_size - 1) / HUFFMAN_RUN_BYTES + 1; end - run > 1;) {
        u32 middle = (run + end) / 2;
        if (8 * starts[middle] <= piece.begin)
            run = middle;
        else
            end = middle;
    }
    piece.begin -= 8 * starts[run];
    piece.end -= 8 * starts[run];
    stuffing_remove((u8 *)scan + scan->data_offset, piece.end / 8 + HUFFMAN_READ_AHEAD,
                    jpeg_scan_tail(scan, file), (size_t)run * HUFFMAN_RUN_BYTES);
    return huffman_walk_piece(scan, piece, state);
}
