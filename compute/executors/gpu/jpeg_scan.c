/* Walks the Huffman codes without decoding their values, several codes to a table lookup. */
#include "compute/executors/gpu/jpeg_scan.h"

#include <endian.h>
#include <string.h>

#include "compute/codecs/jpeg_markers.h"

#define WINDOW_BITS 12
#define LAST_COEFFICIENT 63
#define END_OF_BLOCK 0x00
#define SIXTEEN_ZEROS 0xF0
/* The end is checked after each MCU, whose blocks have at most 64 codes of 27 bits. */
#define OVERRUN_BYTES (JPEG_MCU_BLOCKS * 64 * 27 / 8 + 16)

struct code {
    uint8_t length; /* 0 if there is no such code. */
    uint8_t symbol;
};

/* The AC codes that start and end in one window. */
struct stride {
    uint8_t bits; /* With their values' bits, which may pass the window: at most 22. */
    /* The coefficients passed; ENDS_BLOCK is added after an end of block. */
    uint8_t advance;
};

#define ENDS_BLOCK 128
#define NO_STRIDE ((struct stride){0, 64}) /* It passes any block's end, so it is never taken. */

struct code_table {
    struct huffman_spec spec;
    struct code codes[1 << WINDOW_BITS];
};

struct tables {
    struct code_table dc[JPEG_TABLES], ac[JPEG_TABLES];
    struct stride strides[JPEG_TABLES][1 << WINDOW_BITS];
};

/* The next bits are at the top of `bits`. */
struct reader {
    const uint8_t *next;
    uint64_t bits;
    unsigned count;
};

static void list_codes(struct code_table *table, struct huffman_spec spec)
{
    table->spec = spec;
    const uint8_t *symbol = spec.symbols;
    struct code *entry = table->codes;
    for (int length = 1; spec.counts && length <= WINDOW_BITS; length++)
        for (int i = 0; i < spec.counts[length - 1]; i++, symbol++)
            for (int n = 1 << (WINDOW_BITS - length); n > 0; n--)
                *entry++ = (struct code){(uint8_t)length, *symbol};
    memset(entry, 0, (size_t)(table->codes + COUNT_OF(table->codes) - entry) * sizeof *entry);
}

static struct code find_long_code(struct huffman_spec spec, unsigned sixteen_bits)
{
    const uint8_t *symbols = spec.symbols;
    for (unsigned length = 1, first = 0; length <= 16; length++, first *= 2) {
        unsigned index = (sixteen_bits >> (16 - length)) - first;
        if (index < spec.counts[length - 1])
            return (struct code){(uint8_t)length, symbols[index]};
        first += spec.counts[length - 1];
        symbols += spec.counts[length - 1];
    }
    return (struct code){0};
}

static inline struct code find_code(const struct code_table *table, uint64_t bits)
{
    struct code code = table->codes[bits >> (64 - WINDOW_BITS)];
    return code.length ? code : find_long_code(table->spec, (unsigned)(bits >> 48));
}

/* An AC symbol is a run of zeros, then the number of bits in a value. */
static bool has_value(struct code code)
{
    return code.length && (code.symbol & 15) >= 1 && (code.symbol & 15) <= 10;
}

static struct stride stride_of(const struct code_table *table, unsigned window)
{
    int bits = 0;
    int advance = 0;
    while (bits < WINDOW_BITS && advance < LAST_COEFFICIENT) {
        struct code code = table->codes[(window << bits) % (1 << WINDOW_BITS)];
        if (!code.length || bits + code.length > WINDOW_BITS)
            break;
        if (code.symbol == END_OF_BLOCK)
            return (struct stride){bits + code.length, advance + ENDS_BLOCK};
        if (!has_value(code))
            break;
        bits += code.length + (code.symbol & 15);
        advance += (code.symbol >> 4) + 1;
    }
    return bits && advance < LAST_COEFFICIENT ? (struct stride){bits, advance} : NO_STRIDE;
}

static void make_tables(struct tables *tables, const struct jpeg_layout *layout)
{
    for (int i = 0; i < JPEG_TABLES; i++) {
        list_codes(&tables->dc[i], layout->dc[i]);
        list_codes(&tables->ac[i], layout->ac[i]);
        for (unsigned window = 0; window < 1 << WINDOW_BITS; window++)
            tables->strides[i][window] = stride_of(&tables->ac[i], window);
    }
}

/* Tops up to 56 bits, then drops at most 27: enough are always left to look the next code up. */
static inline void skip_bits(struct reader *reader, unsigned count)
{
    uint64_t word = 0;
    memcpy(&word, reader->next, sizeof word);
    reader->bits = (reader->bits | be64toh(word) >> reader->count) << count;
    reader->next += (63 - reader->count) / 8;
    reader->count = (reader->count | 56) - count;
}

static inline bool skip_block(struct reader *reader, const struct tables *tables, int dc, int ac)
{
    struct code code = find_code(&tables->dc[dc], reader->bits);
    if (!code.length)
        return false;
    skip_bits(reader, code.length + code.symbol);

    const struct stride *strides = tables->strides[ac];
    for (int passed = 0;;) {
        struct stride stride = strides[reader->bits >> (64 - WINDOW_BITS)];
        int reached = passed + stride.advance;
        if (reached < LAST_COEFFICIENT) {
            skip_bits(reader, stride.bits);
            passed = reached;
            continue;
        }
        if (reached >= ENDS_BLOCK && reached - ENDS_BLOCK < LAST_COEFFICIENT) {
            skip_bits(reader, stride.bits);
            return true;
        }
        /* A rare code, or the block may be full within this stride: go on by one code. */
        code = find_code(&tables->ac[ac], reader->bits);
        skip_bits(reader, code.length + (code.symbol & 15));
        if (code.symbol == END_OF_BLOCK)
            return code.length;
        if (!has_value(code) && code.symbol != SIXTEEN_ZEROS)
            return false;
        passed += (code.symbol >> 4) + 1;
        if (passed >= LAST_COEFFICIENT)
            return passed == LAST_COEFFICIENT && has_value(code);
    }
}

/* Whether the bytes are `mcu_count` MCUs and the padding of the last byte. */
static bool skip_interval(const struct jpeg_layout *layout, const struct tables *tables,
                          struct bytes coded, int mcu_count)
{
    struct reader reader = {coded.data};
    skip_bits(&reader, 0);
    ptrdiff_t bits_left = 0;
    for (int mcu = 0; mcu < mcu_count && bits_left >= 0; mcu++) {
        for (int i = 0; i < layout->block_count; i++)
            if (!skip_block(&reader, tables, layout->blocks[i].dc, layout->blocks[i].ac))
                return false;
        bits_left = (coded.data + coded.size - reader.next) * 8 + (ptrdiff_t)reader.count;
    }
    return bits_left >= 0 && bits_left < 8;
}

/* Copies up to the next marker, without the zero that follows each FF. Returns the marker or 0. */
static int unstuff(struct bytes *scan, uint8_t *to, size_t *size)
{
    for (*size = 0;;) {
        const uint8_t *escape = scan->size < 2 ? NULL : memchr(scan->data, 0xFF, scan->size - 1);
        if (!escape)
            return 0;
        size_t length = (size_t)(escape - scan->data);
        memcpy(to + *size, scan->data, length + 1);
        *scan = (struct bytes){escape + 2, scan->size - length - 2};
        *size += length;
        if (escape[1])
            return escape[1];
        ++*size;
    }
}

static bool skip_scan(const struct jpeg_layout *layout, const struct tables *tables,
                      uint8_t *scratch)
{
    struct bytes scan = layout->scan;
    int interval = layout->restart_interval ? layout->restart_interval : layout->mcu_count;
    for (int left = layout->mcu_count, index = 0; left > 0; left -= interval, index++) {
        struct bytes coded = {scratch};
        bool is_last = left <= interval;
        int marker = unstuff(&scan, scratch, &coded.size);
        if (marker != (is_last ? MARKER_EOI : MARKER_RST0 + index % 8) ||
            !skip_interval(layout, tables, coded, is_last ? left : interval))
            return false;
    }
    return true;
}

bool jpeg_scan_is_sound(const struct jpeg_layout *layout, struct buffer_pool *pool)
{
    struct error err;
    struct buffer *memory =
        buffer_new(pool, sizeof(struct tables) + layout->scan.size + OVERRUN_BYTES, &err);
    if (!memory)
        return false;
    struct tables *tables = (struct tables *)memory->data;
    make_tables(tables, layout);
    bool sound = skip_scan(layout, tables, (uint8_t *)(tables + 1));
    buffer_release(memory);
    return sound;
}
