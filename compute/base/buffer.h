/*
 * Reference-counted host memory for bodies, pixels and answers. Large buffers return to their
 * pool, since fresh pages cost ten times as much as filling them. Any thread may call.
 */
#pragma once

#include <stdatomic.h>

#include "compute/base/error.h"
#include "compute/base/util.h"

/* Readable bytes after every buffer's capacity, so that vector loads need no tail case. */
#define BUFFER_SLACK 64
/* The descriptors that a pool's buffers may keep for the sake of reuse. */
#define BUFFER_MOST_MEMFDS 128

struct buffer {
    uint8_t *data; /* Aligned to 64 bytes. It holds an earlier job's bytes: write before reading. */
    size_t size;   /* In use. The only holder may change it, up to `capacity`. */
    size_t capacity;
    bool is_blank;    /* It held only zeros when buffer_new() gave it. */
    atomic_int memfd; /* What it maps, if it is to be reused for that; otherwise -1. */

    /* Private. */
    atomic_int references;
    struct buffer_pool *pool;
    struct buffer *next_idle;
    unsigned reuses;
    bool is_foreign; /* Its pages were mapped elsewhere, and buffer_new() never gives them. */
    atomic_flag pin_tried;
    void (*_Atomic unpin)(void *data);
};

struct buffer_pool_usage {
    size_t live, idle; /* Bytes. */
    int memfds;
};

/* A pool that keeps at most `idle_limit` bytes for reuse. NULL when out of memory. */
struct buffer_pool *buffer_pool_new(size_t idle_limit);

/* All its buffers must have been released. */
void buffer_pool_free(struct buffer_pool *pool);

/* Idle buffers make way for new ones, so that they never lift the pool's total above this. */
void buffer_pool_set_ceiling(struct buffer_pool *pool, size_t bytes);

/* Frees the longest idle buffers until at most `keep` bytes, and half the memfds, are idle. */
void buffer_pool_trim(struct buffer_pool *pool, size_t keep);

struct buffer_pool_usage buffer_pool_usage(struct buffer_pool *pool);

struct buffer *buffer_new(struct buffer_pool *pool, size_t size, struct error *err);

struct buffer *buffer_copy(struct buffer_pool *pool, struct bytes bytes, struct error *err);

/* Takes over a mapping of `size` + BUFFER_SLACK bytes, and its memfd or -1, even if it fails. */
struct buffer *buffer_of_mapping(struct buffer_pool *pool, void *data, size_t size, int memfd,
                                 struct error *err);

/* An idle buffer that has a memfd and is at most an eighth too large, or NULL. */
struct buffer *buffer_reuse_memfd(struct buffer_pool *pool, size_t size);

/* Its pages stay until it is released, and are then freed. */
void buffer_close_memfd(struct buffer *buffer);

/* Does that only if its pool has more than BUFFER_MOST_MEMFDS. */
void buffer_close_surplus_memfd(struct buffer *buffer);

/* The next buffer_new() of just its size gives a reference to this blank one. NULL withdraws it. */
void buffer_pool_offer(struct buffer_pool *pool, struct buffer *buffer);

/* Makes room for `capacity` bytes, keeping those in use. For the only holder; *buffer may move. */
bool buffer_reserve(struct buffer **buffer, size_t capacity, struct error *err);

/* Both accept NULL. */
struct buffer *buffer_retain(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

/*
 * Page-locks a buffer for a device, once it has come back from the pool often enough to repay
 * that. It stays locked until the pool frees it, which calls `unpin` first. True if it is locked.
 */
bool buffer_pin_if_reused(struct buffer *buffer, bool (*pin)(void *data, size_t size),
                          void (*unpin)(void *data));

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return buffer ? (struct bytes){buffer->data, buffer->size} : (struct bytes){0};
}
