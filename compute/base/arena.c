#include "compute/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compute/base/util.h"

#define BLOCK_BYTES (8 * KIB)
#define WIDE_ALIGNMENT 64

struct arena_block {
    struct arena_block *next;
    size_t size, used;
    char *data; /* Follows this header, at the next multiple of WIDE_ALIGNMENT. */
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void *object;
    void (*release)(void *object);
};

static struct arena_block *add_block(struct arena *arena, size_t size)
{
    size = round_up(max_size(size, BLOCK_BYTES), WIDE_ALIGNMENT);
    /*
     * Not aligned_alloc(): glibc hands the scraps around such a block to small objects, and while
     * those live, the freed block is too short for the next one. The heap then only grows.
     */
    struct arena_block *block = malloc(sizeof *block + WIDE_ALIGNMENT + size);
    if (!block)
        return NULL;
    /* A large allocation fills its block, so the current one stays first and goes on serving. */
    struct arena_block **link =
        size > BLOCK_BYTES && arena->blocks ? &arena->blocks->next : &arena->blocks;
    *block = (struct arena_block){
        .next = *link, .size = size, .data = align_up(block + 1, WIDE_ALIGNMENT)};
    *link = block;
    arena->bytes += size;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size_t alignment = size >= WIDE_ALIGNMENT ? WIDE_ALIGNMENT : alignof(max_align_t);
    struct arena_block *block = arena->blocks;
    if (!block || round_up(block->used, alignment) + size > block->size)
        block = add_block(arena, size);
    if (!block)
        return NULL;
    size_t start = round_up(block->used, alignment);
    block->used = start + size;
    return memset(block->data + start, 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, size);
    va_start(args, format);
    if (text)
        vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void *arena_adopt(struct arena *arena, void *object, void (*release)(void *object))
{
    struct arena_cleanup *cleanup = arena_alloc(arena, sizeof *cleanup);
    if (!cleanup) {
        release(object);
        return NULL;
    }
    *cleanup = (struct arena_cleanup){arena->cleanups, object, release};
    arena->cleanups = cleanup;
    return object;
}

void arena_free(struct arena *arena)
{
    for (struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
