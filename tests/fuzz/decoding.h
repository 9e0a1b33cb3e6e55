/* What the fuzzers of file formats demand of any input. */
#pragma once

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "compute/codecs/array.h"

/* Quick to decode, yet large enough for a buffer from the pool. */
#define FEW_PIXELS (1 << 15)

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/* Decodes into a buffer that last held `stale` bytes. The image is empty if the file is refused. */
static inline struct image decode_over(const struct codec_env *env, struct file file,
                                       const struct image_header *header, int stale)
{
    struct error err = {0};
    struct image image = {0};
    require(image_new(&image, env->pool, header->shape, &err));
    memset(image.pixels, stale, shape_bytes(image.shape));
    image_release(&image);
    if (header->codec->decode(env, file, header, 8, &image, &err))
        require(memcmp(&image.shape, &header->shape, sizeof image.shape) == 0);
    else
        require(!image.buffer &&
                (err.code == ERR_DAMAGED_IMAGE || err.code == ERR_UNSUPPORTED_FORMAT));
    return image;
}

/* Bare samples are what the format's decoder gives. */
static inline void compare_bare(const struct codec_env *env, struct file file,
                                const struct image_header *header, const struct image *decoded)
{
    struct error err;
    struct image bare;
    require(array_read_bare(env, file, header, &bare, &err));
    require(memcmp(bare.pixels, decoded->pixels, shape_bytes(bare.shape)) == 0);
    image_release(&bare);
}

/* The pixels depend neither on what their buffer held nor on the number of threads. */
static inline void decode_twice(struct codec_env env, struct file file,
                                const struct image_header *header)
{
    struct image first = decode_over(&env, file, header, 0);
    if (!first.buffer)
        return;
    env.threads = 2;
    struct image second = decode_over(&env, file, header, 0xff);
    require(second.buffer && memcmp(first.pixels, second.pixels, shape_bytes(first.shape)) == 0);
    if (header->samples.offset)
        compare_bare(&env, file, header, &first);
    image_release(&first);
    image_release(&second);
}

/* `names` are the formats to turn on, as one string. */
static inline void fuzz_formats(const char *names, int max_pixels, const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = max_pixels};
    /* The size chooses the options, so that any file is also a seed. */
    env.read = (struct read_options){.lenient = size & 1,
                                     .all_bands = size & 2,
                                     .layout = size >> 2 & 1,
                                     .keeps_metadata = true};
    for (int i = 0; codecs[i]; i++)
        env.formats |= strstr(names, codecs[i]->name) ? 1u << i : 0;
    struct file file = {
        {data, size}}; /* In no buffer, whose slack would hide a read past the end. */
    struct image_header header;
    struct error err = {0};
    if (codec_read_header(&env, file, &header, &err)) {
        require(header.orientation >= 1 && header.orientation <= 8);
        require(!header.samples.offset ||
                bytes_hold(file.bytes, header.samples.offset, shape_bytes(header.shape)));
        if (header.working_bytes < 64 * MIB)
            decode_twice(env, file, &header);
        image_header_release(&header);
    } else {
        require(err.code != ERR_NONE && err.code != ERR_INTERNAL && err.detail[0]);
    }
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
}

typedef void file_check(const struct codec_env *env, struct file file,
                        const struct image_header *header);

/* Runs `check` on an input of that format, if its header can be read. */
static inline void fuzz_with_header(const struct codec *format, file_check *check,
                                    const uint8_t *data, size_t size)
{
    struct codec_env env = {buffer_pool_new(4 * MIB), .threads = 1, .max_pixels = FEW_PIXELS,
                            .formats = UINT_MAX};
    struct file file = {{data, size}};
    struct image_header header;
    struct error err;
    if (codec_sniff(file.bytes) == format && codec_read_header(&env, file, &header, &err)) {
        check(&env, file, &header);
        image_header_release(&header);
    }
    require(buffer_pool_usage(env.pool).live == 0);
    buffer_pool_free(env.pool);
}
