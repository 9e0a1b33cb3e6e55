#include "compute/executors/gpu/jpeg/stuffing.h"

/* Counted in one go, by a loop that compilers vectorise. It divides HUFFMAN_RUN_BYTES. */
#define BLOCK_BYTES 128

/* False if the block has a marker. */
static bool count_block(const uint8_t *block, size_t *stuffing)
{
    uint8_t zeros = 0, markers = 0;
    for (int i = 0; i < BLOCK_BYTES; i++) {
        uint8_t escaped = block[i - 1] == 0xff ? 0xff : 0;
        zeros -= escaped;
        markers |= escaped & block[i];
    }
    *stuffing += markers ? 0 : zeros;
    return !markers;
}

int stuffing_next_marker(struct stuffing_cursor *cursor)
{
    const uint8_t *coded = cursor->coded.data;
    size_t size = cursor->coded.size, at = cursor->offset, stuffing = cursor->stuffing;
    int marker = 0;
    while (!marker && at < size) {
        if (at % HUFFMAN_RUN_BYTES == 0) {
            size_t run = at / HUFFMAN_RUN_BYTES;
            cursor->run_starts[run] = (u32)(at - stuffing);
            if (cursor->run_counts[run] < HUFFMAN_MARKER_COUNT) {
                stuffing += cursor->run_counts[run];
                at = min_size(at + HUFFMAN_RUN_BYTES, size);
                continue;
            }
        }
        size_t end = min_size(round_up(at + 1, BLOCK_BYTES), size);
        if (end - at == BLOCK_BYTES && count_block(coded + at, &stuffing))
            at = end;
        for (; !marker && at < end; at++) {
            if (*(coded + at - 1) == 0xff) {
                marker = coded[at];
                stuffing += !marker;
            }
        }
    }
    cursor->offset = at;
    cursor->stuffing = stuffing;
    return marker;
}

void stuffing_remove(uint8_t *to, size_t count, struct bytes coded, size_t offset)
{
    const uint8_t *end = coded.data + coded.size;
    for (const uint8_t *from = coded.data + offset; count && from < end; from++) {
        if (!huffman_is_stuffing(from[-1], *from)) {
            *to++ = *from;
            count--;
        }
    }
}
