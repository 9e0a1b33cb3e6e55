/* Small things that every layer uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Borrowed bytes. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline size_t round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* The first address from `pointer` on that is a multiple of `alignment`. */
static inline void *align_up(void *pointer, size_t alignment)
{
    return (char *)pointer + (round_up((uintptr_t)pointer, alignment) - (uintptr_t)pointer);
}

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}
