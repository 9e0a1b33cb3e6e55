#include "compute/codecs/jpeg/huffman.h"

#include "kernels/maths/jpeg_bands.h"

static struct code_entry code_for(const struct code_table *table, int length, unsigned index)
{
    uint8_t symbol = table->spec.symbols[index];
    if ((symbol & 15) > table->largest_size)
        return (struct code_entry){0};
    return (struct code_entry){0, (uint8_t)length, symbol};
}

/* Writes one entry for each value that `spare` bits may have after the code. */
static void fill(struct code_entry *entries, struct code_entry code, unsigned spare, int step)
{
    unsigned size = code.run & 15;
    bool has_values = step && size && size <= spare;
    for (uint64_t i = 0; i < 1u << spare; i++)
        entries[i] =
            !has_values ? code
                        : (struct code_entry){(int16_t)(code_value(i << (64 - spare), size) * step),
                                              (uint8_t)(code.bits + size), code.run >> 4};
}

void code_table_init(struct code_table *table, struct huffman_spec spec, int largest_size, int step)
{
    *table = (struct code_table){.spec = spec, .largest_size = largest_size, .step = step};
    struct code_entry *entries = table->codes;
    unsigned index = 0;
    for (int length = 1; length <= CODE_LOOKUP_BITS; length++) {
        unsigned spare = (unsigned)(CODE_LOOKUP_BITS - length);
        for (int i = 0; i < spec.counts[length - 1]; i++, entries += 1 << spare)
            fill(entries, code_for(table, length, index++), spare, step);
    }
}

struct code_entry code_table_search(const struct code_table *table, unsigned bits)
{
    struct jpeg_code code = jpeg_find_code(table->spec.counts, bits);
    return code.length ? code_for(table, code.length, code.index) : (struct code_entry){0};
}
