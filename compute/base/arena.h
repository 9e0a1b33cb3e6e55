/* Many small allocations with one lifetime. A zeroed arena is empty. One thread at a time. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    size_t bytes; /* Taken from the system so far. */
};

/* Zeroed memory, aligned to 64 bytes if `size` is 64 or more. NULL when out of memory. */
void *arena_alloc(struct arena *arena, size_t size);

void *arena_copy(struct arena *arena, const void *data, size_t size);

/* A NUL-terminated copy of `length` bytes. */
char *arena_text(struct arena *arena, const char *text, size_t length);

char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Has arena_free() call release(object). When out of memory, calls it now and returns NULL. */
void *arena_adopt(struct arena *arena, void *object, void (*release)(void *object));

/* Releases what was adopted, newest first, frees the memory, and leaves the arena empty. */
void arena_free(struct arena *arena);
