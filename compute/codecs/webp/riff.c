#include "compute/codecs/webp/riff.h"

static bool holds_pixels(struct bytes chunk)
{
    return bytes_match(chunk, 0, LITERAL("VP8 ")) || bytes_match(chunk, 0, LITERAL("VP8L")) ||
           bytes_match(chunk, 0, LITERAL("ANMF"));
}

size_t riff_true_size(struct bytes file)
{
    size_t stated = riff_stated_size(file), at = RIFF_HEADER_BYTES;
    /* Past this, the file may have been cut off between two chunks. */
    if (stated > file.size + RIFF_HEADER_BYTES)
        return stated;
    for (bool has_pixels = false; bytes_hold(file, at, CHUNK_HEADER_BYTES);) {
        has_pixels |= holds_pixels(bytes_from(file, at));
        at += chunk_bytes(load_le32(file.data + at + 4));
        if (has_pixels && at == stated)
            return stated;
    }
    return at == file.size ? at : stated;
}
