/*
 * Entries are stored, not compressed, so an archive is only headers around files that can be sent
 * from where they lie. libzip and libarchive write an archive as a stream of bytes, which would
 * have to be kept as a second copy of every file.
 */
#include "api/render/zip.h"

#include <isa-l/crc.h>
#include <stdlib.h>

#include "api/render/writer.h"

#define LOCAL_HEADER 0x04034b50
#define CENTRAL_HEADER 0x02014b50
#define ZIP64_END 0x06064b50
#define ZIP64_LOCATOR 0x07064b50
#define END 0x06054b50
#define ZIP64_FIELD 1
#define ZIP64_END_REST 44 /* The record's bytes after its size. */

#define PLAIN_VERSION 10
#define ZIP64_VERSION 45
#define MADE_ON_UNIX (3 << 8)
#define FILE_MODE 0100644
#define FIRST_DOS_DATE (1 << 5 | 1) /* 1 January 1980. */

#define USUAL_FRAME_BYTES 128

struct entry {
    const struct part *part;
    uint32_t crc;
    uint64_t offset; /* Of its local header. */
};

/* Little-endian. A number that does not fit becomes all ones, which refers to a ZIP64 field. */
static void put(struct writer *out, int size, uint64_t number)
{
    char bytes[8];
    if (size < 8 && number >> 8 * size)
        number = UINT64_MAX;
    for (int i = 0; i < size; i++)
        bytes[i] = (char)(number >> 8 * i);
    write_span(out, (struct span){bytes, (size_t)size});
}

static uint64_t written(const struct writer *out)
{
    return buffer_bytes(out->buffer).size;
}

/* An entry's two headers differ in little. */
static void put_header(struct writer *out, const struct entry *entry, bool is_central)
{
    const struct part *part = entry->part;
    uint64_t size = part->file.bytes.size;
    bool is_zip64 = size >= UINT32_MAX || entry->offset >= UINT32_MAX;
    uint64_t zip64_bytes = is_central ? 24 : 16;

    put(out, 4, is_central ? CENTRAL_HEADER : LOCAL_HEADER);
    if (is_central)
        put(out, 2, MADE_ON_UNIX | ZIP64_VERSION);
    put(out, 2, is_zip64 ? ZIP64_VERSION : PLAIN_VERSION);
    put(out, 6, 0); /* No flags, no compression, and midnight. */
    put(out, 2, FIRST_DOS_DATE);
    put(out, 4, entry->crc);
    put(out, 4, is_zip64 ? UINT32_MAX : size); /* As stored, and as unpacked. */
    put(out, 4, is_zip64 ? UINT32_MAX : size);
    put(out, 2, strlen(part->name) + (part->extension ? 1 + strlen(part->extension) : 0));
    put(out, 2, is_zip64 ? 4 + zip64_bytes : 0);
    if (is_central) {
        put(out, 6, 0); /* No comment, the first disk, and not text. */
        put(out, 4, (uint64_t)FILE_MODE << 16);
        put(out, 4, is_zip64 ? UINT32_MAX : entry->offset);
    }
    write_text(out, part->name);
    if (part->extension)
        write_format(out, ".%s", part->extension);
    if (!is_zip64)
        return;
    put(out, 2, ZIP64_FIELD);
    put(out, 2, zip64_bytes);
    put(out, 8, size);
    put(out, 8, size);
    if (is_central)
        put(out, 8, entry->offset);
}

/* `offset` and `size` are the central directory's. */
static void put_end(struct writer *out, uint64_t count, uint64_t offset, uint64_t size)
{
    if (count >= UINT16_MAX || offset >= UINT32_MAX) {
        put(out, 4, ZIP64_END);
        put(out, 8, ZIP64_END_REST);
        put(out, 2, MADE_ON_UNIX | ZIP64_VERSION);
        put(out, 2, ZIP64_VERSION);
        put(out, 8, 0);     /* This disk and the directory's. */
        put(out, 8, count); /* On this disk, and in all. */
        put(out, 8, count);
        put(out, 8, size);
        put(out, 8, offset);

        put(out, 4, ZIP64_LOCATOR);
        put(out, 4, 0); /* The disk of the record above. */
        put(out, 8, offset + size);
        put(out, 4, 1); /* Disks in all. */
    }
    put(out, 4, END);
    put(out, 4, 0); /* The same fields, narrower. */
    put(out, 2, count);
    put(out, 2, count);
    put(out, 4, size);
    put(out, 4, offset);
    put(out, 2, 0); /* No comment. */
}

/* All of the archive but its files. NULL when out of memory. */
static struct buffer *write_frames(struct buffer_pool *pool, struct parts parts)
{
    struct entry *entries = calloc((size_t)parts.count, sizeof *entries);
    if (!entries)
        return NULL;
    struct writer out = writer_begin(pool, (size_t)parts.count * USUAL_FRAME_BYTES);
    uint64_t file_bytes = 0;
    for (int i = 0; i < parts.count; i++) {
        struct part *part = &parts.items[i];
        struct bytes file = part->file.bytes;
        entries[i] = (struct entry){part, crc32_gzip_refl(0, file.data, file.size),
                                    written(&out) + file_bytes};
        put_header(&out, &entries[i], false);
        part->frame_end = written(&out);
        file_bytes += file.size;
    }
    uint64_t directory = written(&out);
    for (int i = 0; i < parts.count; i++)
        put_header(&out, &entries[i], true);
    put_end(&out, (uint64_t)parts.count, directory + file_bytes, written(&out) - directory);
    free(entries);
    return out.buffer;
}

void zip_answer(struct response *response, struct buffer_pool *pool, struct parts parts,
                const char *media_type)
{
    if (parts_interleave(parts, write_frames(pool, parts), response))
        response_succeed(response, media_type);
}
