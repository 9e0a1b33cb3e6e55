/* Reading and writing the fields of binary files. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "compute/base/util.h"

/* The bytes of a string literal, which may hold NULs. */
#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

static inline uint32_t load_be16(const uint8_t *at)
{
    return (uint32_t)at[0] << 8 | at[1];
}

static inline uint32_t load_be32(const uint8_t *at)
{
    return load_be16(at) << 16 | load_be16(at + 2);
}

static inline uint32_t load_le16(const uint8_t *at)
{
    return (uint32_t)at[1] << 8 | at[0];
}

static inline uint32_t load_le32(const uint8_t *at)
{
    return load_le16(at + 2) << 16 | load_le16(at);
}

/* The stores return the place after what they wrote. */
static inline uint8_t *store_be16(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
    return at + 2;
}

static inline uint8_t *store_be32(uint8_t *at, uint32_t value)
{
    return store_be16(store_be16(at, value >> 16), value);
}

static inline uint8_t *store_le32(uint8_t *at, uint32_t value)
{
    return store_be32(at, __builtin_bswap32(value));
}

static inline uint8_t *store_bytes(uint8_t *at, struct bytes bytes)
{
    if (bytes.size)
        memcpy(at, bytes.data, bytes.size);
    return at + bytes.size;
}

/* Whether `size` bytes lie at `offset`, for any two values. */
static inline bool bytes_hold(struct bytes bytes, size_t offset, size_t size)
{
    return offset <= bytes.size && size <= bytes.size - offset;
}

static inline bool bytes_match(struct bytes bytes, size_t offset, struct bytes wanted)
{
    return bytes_hold(bytes, offset, wanted.size) &&
           memcmp(bytes.data + offset, wanted.data, wanted.size) == 0;
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Empty if `offset` is past the end. */
static inline struct bytes bytes_from(struct bytes bytes, size_t offset)
{
    offset = min_size(offset, bytes.size);
    return (struct bytes){bytes.data + offset, bytes.size - offset};
}
