#include "compute/codecs/png/deflate.h"

#include <libdeflate.h>
#include <zlib.h>

#include "compute/base/bytes.h"

/* The lengths of a stored block that holds nothing, after three zero bits of header. */
#define EMPTY_BLOCK "\0\0\xff\xff"

/* What zlib's data_type tells. */
enum { UNUSED_BITS = 7, IN_LAST_BLOCK = 64, AFTER_BLOCK = 128 };

size_t deflater_bytes(enum deflate_effort effort)
{
    return effort == DEFLATE_BEST ? 10 * MIB : effort == DEFLATE_NORMAL ? MIB : 0;
}

void deflater_init(struct deflater *deflater)
{
    for (int i = 0; i < DEFLATE_EFFORTS; i++)
        deflater->compressors[i] = NULL;
}

void deflater_release(struct deflater *deflater)
{
    for (int i = 0; i < DEFLATE_EFFORTS; i++)
        libdeflate_free_compressor(deflater->compressors[i]);
}

static size_t deflate_fast(struct deflater *deflater, struct bytes from, bool last, uint8_t *to)
{
    struct isal_zstream *stream = &deflater->stream;
    /* ISA-L leaves part of it unset, and old bytes there change one stream in thousands. */
    memset(stream, 0, sizeof *stream);
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = deflater->level_buffer;
    stream->level_buf_size = sizeof deflater->level_buffer;
    stream->flush = last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = last;
    stream->next_in = (uint8_t *)from.data;
    stream->avail_in = (uint32_t)from.size;
    stream->next_out = to;
    stream->avail_out = (uint32_t)deflate_bound(from.size);
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

/* The bits at which a stream's last block begins and ends. Only zlib can stop between blocks. */
static bool find_last_block(struct bytes stream, size_t *start, size_t *end)
{
    z_stream z = {.next_in = (uint8_t *)stream.data, .avail_in = (uInt)stream.size};
    if (inflateInit2(&z, -MAX_WBITS) != Z_OK)
        return false;
    *start = *end = 0;
    bool found = false;
    for (int status = Z_OK; status == Z_OK && !found;) {
        uint8_t unused[32 * KIB];
        z.next_out = unused;
        z.avail_out = sizeof unused;
        status = inflate(&z, Z_BLOCK);
        if (status == Z_OK && z.data_type & AFTER_BLOCK) {
            *start = *end;
            *end = 8 * z.total_in - (size_t)(z.data_type & UNUSED_BITS);
            found = z.data_type & IN_LAST_BLOCK;
        }
    }
    inflateEnd(&z);
    return found;
}

/* libdeflate writes only whole streams. This lets another follow, and returns the new length. */
static size_t leave_open(uint8_t *stream, size_t size)
{
    size_t start, end;
    if (!find_last_block((struct bytes){stream, size}, &start, &end))
        return 0;
    stream[start / 8] &= (uint8_t) ~(1u << start % 8);
    if (end % 8 == 0)
        return size;
    stream[end / 8] &= (uint8_t)((1u << end % 8) - 1);
    if (end % 8 > 8 - 3)
        stream[size++] = 0;
    return (size_t)(store_bytes(stream + size, LITERAL(EMPTY_BLOCK)) - stream);
}

size_t deflate_piece(struct deflater *deflater, enum deflate_effort effort, struct bytes from,
                     bool last, uint8_t *to)
{
    if (effort == DEFLATE_FAST)
        return deflate_fast(deflater, from, last, to);
    struct libdeflate_compressor **compressor = &deflater->compressors[effort];
    if (!*compressor)
        *compressor = libdeflate_alloc_compressor(effort == DEFLATE_BEST ? 12 : 6);
    if (!*compressor)
        return 0;
    size_t room = deflate_bound(from.size) - 1 - LITERAL(EMPTY_BLOCK).size;
    size_t size = libdeflate_deflate_compress(*compressor, from.data, from.size, to, room);
    return last || size == 0 ? size : leave_open(to, size);
}
