#include "compute/codecs/png/chunks.h"

#include <isa-l/crc.h>

#include "compute/codecs/png/format.h"

bool png_next_chunk(struct png_cursor *cursor)
{
    struct bytes rest =
        bytes_from(cursor->file, max_size(cursor->offset, LITERAL(PNG_SIGNATURE).size));
    cursor->type = cursor->data = (struct bytes){0};
    if (rest.size < PNG_CHUNK_HEAD)
        return false;
    size_t length = load_be32(rest.data);
    cursor->type = (struct bytes){rest.data + 4, 4};
    if (!bytes_hold(rest, PNG_CHUNK_HEAD, length) || bytes_equal(cursor->type, LITERAL("IEND")))
        return false;
    cursor->data = (struct bytes){rest.data + PNG_CHUNK_HEAD, length};
    cursor->offset = cursor->file.size - rest.size + PNG_CHUNK_FRAME + length;
    return true;
}

bool png_chunk_is(const struct png_cursor *chunk, const char type[static 4])
{
    return chunk->type.size && memcmp(chunk->type.data, type, 4) == 0;
}

struct bytes png_find_chunk(struct bytes file, struct bytes type)
{
    for (struct png_cursor cursor = {file}; png_next_chunk(&cursor);)
        if (bytes_equal(cursor.type, type))
            return cursor.data;
    return (struct bytes){0};
}

uint8_t *png_close_chunk(uint8_t *chunk, const char type[static 4], uint8_t *end)
{
    size_t length = (size_t)(end - chunk) - PNG_CHUNK_HEAD;
    memcpy(store_be32(chunk, (uint32_t)length), type, 4);
    return store_be32(end, crc32_gzip_refl(0, chunk + 4, length + 4));
}

uint8_t *png_store_chunk(uint8_t *chunk, const char type[static 4], struct bytes data)
{
    return data.size ? png_close_chunk(chunk, type, store_bytes(chunk + PNG_CHUNK_HEAD, data))
                     : chunk;
}
