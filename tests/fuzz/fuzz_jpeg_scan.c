/* The check that a JPEG passes before a device decodes it. */
#include <stdlib.h>

#include "compute/executors/gpu/jpeg/scan.h"

/* Walks each piece, so that the sanitizers see what that reads. */
static void walk(struct huffman_scan *scan, struct bytes file)
{
    for (u32 i = 0; i < scan->piece_count; i++) {
        struct huffman_piece piece = huffman_pieces(scan)[i];
        struct huffman_walk walked = jpeg_scan_walk(scan, file, piece, 0);
        if (huffman_unpack(walked.left, piece.end).block >= scan->period)
            __builtin_trap();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jpeg_layout layout;
    if (!jpeg_layout_read((struct bytes){data, size}, &layout))
        return 0;
    struct error err;
    struct buffer_pool *pool = buffer_pool_new(0);
    struct buffer *scan = jpeg_scan_new(&layout, 8, pool, &err);
    /* Counts that claim a marker in every run have the host read them all. */
    size_t count_bytes = (size / HUFFMAN_RUN_BYTES + 1) * sizeof(u32);
    u32 *counts = memset(malloc(count_bytes), 0xff, count_bytes);
    if (scan && jpeg_scan_cut(scan, (struct bytes){data, size}, counts))
        walk(scan_in(scan), (struct bytes){data, size});
    free(counts);
    buffer_release(scan);
    buffer_pool_free(pool);
    return 0;
}
