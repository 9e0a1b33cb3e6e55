#include "compute/base/buffer.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Below this, malloc recycles memory well enough. */
#define POOLED_BYTES (64 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define REUSES_BEFORE_PINNING 2

struct buffer_pool {
    pthread_mutex_t lock;
    struct buffer *idle; /* Most recently used first: its pages are likeliest to be in cache. */
    size_t idle_bytes, idle_limit;
    atomic_size_t live_bytes, ceiling;
    atomic_int memfds;
    struct buffer *_Atomic offered;
};

struct buffer_pool *buffer_pool_new(size_t idle_limit)
{
    struct buffer_pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        pthread_mutex_init(&pool->lock, NULL);
        pool->idle_limit = idle_limit;
        atomic_init(&pool->ceiling, SIZE_MAX);
    }
    return pool;
}

void buffer_pool_free(struct buffer_pool *pool)
{
    if (!pool)
        return;
    buffer_pool_trim(pool, 0);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void buffer_pool_set_ceiling(struct buffer_pool *pool, size_t bytes)
{
    atomic_store(&pool->ceiling, bytes);
}

static size_t footprint(const struct buffer *buffer)
{
    return buffer->capacity + BUFFER_SLACK;
}

void buffer_close_memfd(struct buffer *buffer)
{
    int memfd = atomic_exchange(&buffer->memfd, -1);
    if (memfd >= 0) {
        close(memfd);
        atomic_fetch_sub(&buffer->pool->memfds, 1);
    }
}

void buffer_close_surplus_memfd(struct buffer *buffer)
{
    if (atomic_load(&buffer->pool->memfds) > BUFFER_MOST_MEMFDS)
        buffer_close_memfd(buffer);
}

static void destroy(struct buffer *buffer)
{
    buffer_close_memfd(buffer);
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, footprint(buffer));
    if (buffer->unpin)
        buffer->unpin(buffer->data);
    if (buffer->is_foreign || footprint(buffer) >= POOLED_BYTES)
        munmap(buffer->data, footprint(buffer));
    free(buffer);
}

void buffer_pool_trim(struct buffer_pool *pool, size_t keep)
{
    pthread_mutex_lock(&pool->lock);
    struct buffer *surplus = NULL;
    size_t kept = 0;
    int memfds = 0;
    bool is_full = false;
    for (struct buffer **link = &pool->idle, *buffer; (buffer = *link);) {
        is_full |= kept + footprint(buffer) > keep;
        /* Memfds of sizes that no longer come must leave descriptors for those that do. */
        if (is_full || (buffer->is_foreign && ++memfds > BUFFER_MOST_MEMFDS / 2)) {
            *link = buffer->next_idle;
            buffer->next_idle = surplus;
            surplus = buffer;
        } else {
            kept += footprint(buffer);
            link = &buffer->next_idle;
        }
    }
    pool->idle_bytes = kept;
    pthread_mutex_unlock(&pool->lock);

    for (struct buffer *next; surplus; surplus = next) {
        next = surplus->next_idle;
        destroy(surplus);
    }
}

struct buffer_pool_usage buffer_pool_usage(struct buffer_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct buffer_pool_usage usage = {atomic_load(&pool->live_bytes), pool->idle_bytes,
                                      atomic_load(&pool->memfds)};
    pthread_mutex_unlock(&pool->lock);
    return usage;
}

/* Eight classes to each doubling: similar pictures share one, and at most an eighth is wasted. */
static size_t size_class(size_t bytes)
{
    if (bytes < POOLED_BYTES)
        return round_up(bytes, 64);
    return round_up(bytes, (size_t)1 << (63 - __builtin_clzll(bytes) - 3));
}

static bool suits(const struct buffer *buffer, size_t bytes, bool is_foreign)
{
    return buffer->is_foreign == is_foreign && footprint(buffer) >= bytes &&
           footprint(buffer) <= (is_foreign ? bytes + bytes / 8 : bytes);
}

static struct buffer *take_idle(struct buffer_pool *pool, size_t bytes, bool is_foreign)
{
    pthread_mutex_lock(&pool->lock);
    struct buffer **link = &pool->idle;
    while (*link && !suits(*link, bytes, is_foreign))
        link = &(*link)->next_idle;
    struct buffer *buffer = *link;
    if (buffer) {
        *link = buffer->next_idle;
        pool->idle_bytes -= footprint(buffer);
        buffer->reuses++;
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

static void *map_pages(size_t bytes)
{
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    if (bytes >= HUGE_PAGE_BYTES)
        madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

static void make_room(struct buffer_pool *pool, size_t bytes)
{
    size_t ceiling = atomic_load(&pool->ceiling);
    buffer_pool_trim(pool, ceiling - min_size(ceiling, atomic_load(&pool->live_bytes) + bytes));
}

static struct buffer *create(struct buffer_pool *pool, size_t bytes)
{
    if (bytes >= POOLED_BYTES)
        make_room(pool, bytes);
    /* A small buffer's bytes follow it, since aligned_alloc() fragments the heap: see arena.c. */
    struct buffer *buffer = malloc(sizeof *buffer + (bytes >= POOLED_BYTES ? 0 : 63 + bytes));
    if (!buffer)
        return NULL;
    *buffer = (struct buffer){
        .data = bytes >= POOLED_BYTES ? map_pages(bytes) : align_up(buffer + 1, 64),
        .capacity = bytes - BUFFER_SLACK,
        .memfd = -1,
        .pool = pool,
        .pin_tried = ATOMIC_FLAG_INIT,
    };
    if (!buffer->data) {
        free(buffer);
        return NULL;
    }
    return buffer;
}

static struct buffer *make_live(struct buffer *buffer, size_t size)
{
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, footprint(buffer));
    buffer->size = size;
    atomic_init(&buffer->references, 1);
    atomic_fetch_add(&buffer->pool->live_bytes, footprint(buffer));
    return buffer;
}

struct buffer *buffer_of_mapping(struct buffer_pool *pool, void *data, size_t size, int memfd,
                                 struct error *err)
{
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        munmap(data, size + BUFFER_SLACK);
        if (memfd >= 0)
            close(memfd);
        (void)fail_no_memory(err);
        return NULL;
    }
    *buffer = (struct buffer){data, size, size, .memfd = memfd, .pool = pool, .is_foreign = true};
    atomic_fetch_add(&pool->memfds, memfd >= 0);
    make_room(pool, footprint(buffer));
    return make_live(buffer, size);
}

struct buffer *buffer_reuse_memfd(struct buffer_pool *pool, size_t size)
{
    struct buffer *buffer = take_idle(pool, size + BUFFER_SLACK, true);
    return buffer ? make_live(buffer, size) : NULL;
}

void buffer_pool_offer(struct buffer_pool *pool, struct buffer *buffer)
{
    if (buffer)
        buffer->is_blank = true;
    atomic_store(&pool->offered, buffer);
}

struct buffer *buffer_new(struct buffer_pool *pool, size_t size, struct error *err)
{
    struct buffer *offered = atomic_load(&pool->offered);
    if (offered && offered->size == size && atomic_exchange(&pool->offered, NULL))
        return buffer_retain(offered);
    size_t bytes = size_class(min_size(size, SIZE_MAX / 4) + BUFFER_SLACK);
    struct buffer *buffer = bytes >= POOLED_BYTES ? take_idle(pool, bytes, false) : NULL;
    if (!buffer)
        buffer = create(pool, bytes);
    if (!buffer) {
        (void)fail_no_memory(err);
        return NULL;
    }
    return make_live(buffer, size);
}

struct buffer *buffer_copy(struct buffer_pool *pool, struct bytes bytes, struct error *err)
{
    struct buffer *buffer = buffer_new(pool, bytes.size, err);
    if (buffer && bytes.size)
        memcpy(buffer->data, bytes.data, bytes.size);
    return buffer;
}

bool buffer_reserve(struct buffer **buffer, size_t capacity, struct error *err)
{
    struct buffer *old = *buffer;
    if (capacity <= old->capacity)
        return true;
    struct buffer *grown = buffer_new(old->pool, capacity, err);
    if (!grown)
        return false;
    memcpy(grown->data, old->data, old->size);
    grown->size = old->size;
    buffer_release(old);
    *buffer = grown;
    return true;
}

struct buffer *buffer_retain(struct buffer *buffer)
{
    if (buffer)
        atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

void buffer_release(struct buffer *buffer)
{
    if (!buffer || atomic_fetch_sub(&buffer->references, 1) > 1)
        return;
    struct buffer_pool *pool = buffer->pool;
    size_t bytes = footprint(buffer);
    atomic_fetch_sub(&pool->live_bytes, bytes);
    buffer_close_surplus_memfd(buffer);
    if ((buffer->is_foreign && buffer->memfd < 0) || bytes < POOLED_BYTES ||
        bytes > pool->idle_limit) {
        destroy(buffer);
        return;
    }
    ASAN_POISON_MEMORY_REGION(buffer->data, bytes);
    pthread_mutex_lock(&pool->lock);
    buffer->next_idle = pool->idle;
    pool->idle = buffer;
    pool->idle_bytes += bytes;
    bool over_limit = pool->idle_bytes > pool->idle_limit;
    pthread_mutex_unlock(&pool->lock);
    if (over_limit)
        buffer_pool_trim(pool, pool->idle_limit);
}

bool buffer_pin_if_reused(struct buffer *buffer, bool (*pin)(void *data, size_t size),
                          void (*unpin)(void *data))
{
    /* A worker can drop a memfd's pages, which would leave a device reading the old ones. */
    if (!buffer->is_foreign && buffer->reuses >= REUSES_BEFORE_PINNING &&
        !atomic_flag_test_and_set(&buffer->pin_tried) && pin(buffer->data, footprint(buffer)))
        buffer->unpin = unpin;
    return buffer->unpin;
}
