/*
 * JPEG encoding, last two launches: measuring each chunk's bytes, and putting them in their
 * place. src0 has the chunks' words, and src1 the struct jpeg_chunks.
 */
#pragma once

#include "kernels/gpu/jpeg_chunk.h"
#include "kernels/gpu/scan.h"

/* A chunk writes the bytes that begin in it. */
struct chunk_bytes {
    GLOBAL const u32 *words;
    u32 bits, skipped, count;
    u32 following; /* The 32 bits after its own. An interval is padded with ones. */
};

K_FN bool ends_interval(struct jpeg_encode_args args)
{
    return group_x() + 1 == args.chunks_per_interval;
}

/* Only the last chunk with any bits in an interval can have fewer than 32. */
K_FN struct chunk_bytes bytes_of_chunk(GLOBAL const u8 *all_words,
                                       GLOBAL const struct jpeg_chunk *chunk, u32 skipped,
                                       struct jpeg_encode_args args)
{
    GLOBAL const u32 *words =
        (GLOBAL const u32 *)all_words + (u64)chunk_index(args) * JPEG_CHUNK_WORDS;
    struct chunk_bytes bytes = {words, chunk->bits, skipped, (chunk->bits + 7 - skipped) / 8, ~0u};
    if (!ends_interval(args))
        bytes.following = words[JPEG_CHUNK_WORDS] | (chunk[1].bits < 32 ? ~0u >> chunk[1].bits : 0);
    return bytes;
}

/* Up to four bytes from `first` on, the first one highest; those past the count are zero. */
K_FN u32 four_bytes(struct chunk_bytes bytes, u32 first)
{
    if (first >= bytes.count)
        return 0;
    GLOBAL const u32 *at = bytes.words + first / 4;
    u32 word = (u32)(((u64)at[0] << 32 | at[1]) << bytes.skipped >> 32);
    u32 bits_left = bytes.bits - bytes.skipped - 8 * first;
    if (bits_left >= 32)
        return word;
    return (word | bytes.following >> bits_left) & ~0u << (32 - 8 * (bytes.count - first));
}

/* What they take in the file. */
K_FN u32 stuffed_size(struct chunk_bytes bytes, u32 first, u32 word)
{
    u32 all_ones = ((word & 0x7f7f7f7f) + 0x01010101) & word & 0x80808080;
    return (u32)(clamp_int((i32)(bytes.count - first), 0, 4) + count_bits(all_ones));
}

K_ENTRY void k_jpeg_measure(TASK_PARAMETERS, struct jpeg_encode_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    GLOBAL struct jpeg_chunk *chunk = (GLOBAL struct jpeg_chunk *)src1 + chunk_index(args);
    u32 bits_before = 0;
    for (i32 i = group_thread(); i < group_x(); i += GPU_GROUP_SIZE)
        bits_before += chunk[-1 - i].bits;
    u32 skipped = -group_sum(scratch, bits_before) % 8;

    struct chunk_bytes bytes = bytes_of_chunk(src0, chunk, skipped, args);
    u32 size = 0;
    for (u32 first = 4 * (u32)group_thread(); first < bytes.count; first += 4 * GPU_GROUP_SIZE)
        size += stuffed_size(bytes, first, four_bytes(bytes, first));
    size = group_sum(scratch, size);
    if (group_thread() == 0) {
        chunk->skipped = skipped;
        chunk->bytes = size + (ends_interval(args) ? 2 : 0);
    }
}

K_FN void put_stuffed(GLOBAL u8 *out, u32 word, u32 size)
{
    for (GLOBAL u8 *end = out + size; out < end; word <<= 8) {
        *out++ = (u8)(word >> 24);
        if (word >> 24 == 0xff)
            *out++ = 0;
    }
}

/* Writes a struct jpeg_data_head, and after it the data, if that fits. src2 has the tables. */
K_ENTRY void k_jpeg_join(TASK_PARAMETERS, struct jpeg_encode_args args)
{
    SHARED_ARRAY u32 scratch[SCAN_WORDS];
    GLOBAL const struct jpeg_chunk *chunks = (GLOBAL const struct jpeg_chunk *)src1;
    GLOBAL const struct jpeg_chunk *chunk = chunks + chunk_index(args);
    u32 offset = 0;
    for (u32 i = (u32)group_thread(); i < chunk_index(args); i += GPU_GROUP_SIZE)
        offset += chunks[i].bytes;
    offset = group_sum(scratch, offset);
    u32 end = offset + chunk->bytes;
    bool fits = end <= args.capacity, ends_file = group_y() + 1 == args.intervals;

    GLOBAL struct jpeg_data_head *head = (GLOBAL struct jpeg_data_head *)dst_pixels;
    GLOBAL const struct jpeg_coding *coding = (GLOBAL const struct jpeg_coding *)src2;
    if (chunk_index(args) == 0 && group_thread() < (i32)(sizeof head->tables / sizeof(u32)))
        ((GLOBAL u32 *)head->tables)[group_thread()] =
            ((GLOBAL const u32 *)coding->tables)[group_thread()];

    GLOBAL u8 *data = (GLOBAL u8 *)(head + 1);
    struct chunk_bytes bytes = bytes_of_chunk(src0, chunk, chunk->skipped, args);
    for (u32 tile = 0; tile < (fits ? bytes.count : 0); tile += 4 * GPU_GROUP_SIZE) {
        u32 first = tile + 4 * (u32)group_thread(), word = four_bytes(bytes, first);
        u32 size = stuffed_size(bytes, first, word);
        struct prefix place = group_scan(scratch, group_thread(), size);
        put_stuffed(data + offset + place.before, word, size);
        offset += place.total;
    }
    if (group_thread() != 0 || !ends_interval(args))
        return;
    if (ends_file)
        head->size = end;
    if (fits) {
        data[end - 2] = 0xff;
        data[end - 1] = (u8)(ends_file ? JPEG_END_OF_IMAGE : JPEG_FIRST_RESTART + group_y() % 8);
    }
}
