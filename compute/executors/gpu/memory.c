/* Device memory is kept for reuse: a driver's allocation takes milliseconds and stalls all lanes.
 */
#include "compute/executors/gpu/memory.h"

#include <pthread.h>
#include <stdlib.h>

/* Tables, tallies and patches of any size share one class. */
#define SMALLEST_BLOCK (64 * KIB)
/* The host's memory has better uses than lying idle, and no budget counts it then. */
#define SHARED_IDLE_LIMIT (128 * MIB)
/* Four classes to each doubling waste at most a fifth. */
#define CLASS_BITS 2

struct gpu_pool {
    pthread_mutex_t lock;
    struct link idle, classes[64 << CLASS_BITS]; /* Most recently used first. */
    struct buffer_pool_usage usage;
    size_t budget, idle_limit;
};

bool gpu_pool_open(struct gpu_device *device, size_t budget, size_t idle_limit, struct error *err)
{
    struct gpu_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return fail_no_memory(err);
    if (device->info.shares_memory)
        idle_limit = min_size(idle_limit, SHARED_IDLE_LIMIT);
    *pool = (struct gpu_pool){.budget = budget, .idle_limit = idle_limit};
    pthread_mutex_init(&pool->lock, NULL);
    list_init(&pool->idle);
    for (int i = 0; i < COUNT_OF(pool->classes); i++)
        list_init(&pool->classes[i]);
    device->pool = pool;
    return true;
}

void gpu_pool_close(struct gpu_device *device)
{
    if (!device->pool)
        return;
    gpu_memory_trim(device, 0);
    pthread_mutex_destroy(&device->pool->lock);
    free(device->pool);
    device->pool = NULL;
}

/* The classes about that size are 1 << this apart. */
static int class_shift(size_t bytes)
{
    return 63 - __builtin_clzll(bytes) - CLASS_BITS;
}

/* What a buffer takes from the driver. */
static size_t block_size(size_t size)
{
    size_t bytes = max_size(size + GPU_BUFFER_SLACK, SMALLEST_BLOCK);
    return round_up(bytes, (size_t)1 << class_shift(bytes));
}

static struct link *class_of(struct gpu_pool *pool, size_t block)
{
    int shift = class_shift(block);
    return &pool->classes[(shift << CLASS_BITS) + (block >> shift)];
}

size_t gpu_memory_budget(const struct gpu_device *device)
{
    return device->pool->budget;
}

struct buffer_pool_usage gpu_memory_usage(struct gpu_device *device)
{
    struct gpu_pool *pool = device->pool;
    if (!pool)
        return (struct buffer_pool_usage){0};
    pthread_mutex_lock(&pool->lock);
    struct buffer_pool_usage usage = pool->usage;
    pthread_mutex_unlock(&pool->lock);
    return usage;
}

/* With the lock. */
static struct gpu_buffer *take_idle(struct gpu_pool *pool, struct gpu_buffer *buffer)
{
    list_remove(&buffer->by_age);
    list_remove(&buffer->in_class);
    pool->usage.idle -= block_size(buffer->size);
    return buffer;
}

void gpu_memory_trim(struct gpu_device *device, size_t keep)
{
    struct gpu_pool *pool = device->pool;
    if (!pool)
        return;
    struct link surplus;
    list_init(&surplus);
    pthread_mutex_lock(&pool->lock);
    while (pool->usage.idle > keep) {
        struct gpu_buffer *oldest = CONTAINER_OF(pool->idle.previous, struct gpu_buffer, by_age);
        list_append(&surplus, &take_idle(pool, oldest)->by_age);
    }
    pthread_mutex_unlock(&pool->lock);
    for (struct link *link = surplus.next, *next; link != &surplus; link = next) {
        struct gpu_buffer *buffer = CONTAINER_OF(link, struct gpu_buffer, by_age);
        next = link->next;
        device->backend->free(device, buffer->handle);
        free(buffer);
    }
}

/* Counts a block as live if the budget allows it, and hands over an idle one if there is one. */
static bool claim(struct gpu_pool *pool, size_t block, struct gpu_buffer **reused)
{
    pthread_mutex_lock(&pool->lock);
    bool fits = block <= pool->budget - pool->usage.live;
    if (fits) {
        pool->usage.live += block;
        struct link *class = class_of(pool, block);
        if (!list_is_empty(class))
            *reused = take_idle(pool, CONTAINER_OF(class->next, struct gpu_buffer, in_class));
    }
    pthread_mutex_unlock(&pool->lock);
    return fits;
}

static void *allocate_block(struct gpu_device *device, size_t block, struct error *err)
{
    gpu_memory_trim(device, device->pool->budget - gpu_memory_usage(device).live);
    void *handle = device->backend->allocate(device, block, err);
    if (handle || err->code != ERR_DEVICE_MEMORY || !gpu_memory_usage(device).idle)
        return handle;
    /* Another process has taken memory that the budget counted on. */
    gpu_memory_trim(device, 0);
    err->code = ERR_NONE;
    return device->backend->allocate(device, block, err);
}

/* Makes the block that was claimed, or gives up the claim. */
static struct gpu_buffer *create(struct gpu_device *device, size_t block, struct error *err)
{
    struct gpu_buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer = (struct gpu_buffer){allocate_block(device, block, err), .device = device};
    else
        (void)fail_no_memory(err);
    if (buffer && buffer->handle)
        return buffer;
    free(buffer);
    pthread_mutex_lock(&device->pool->lock);
    device->pool->usage.live -= block;
    pthread_mutex_unlock(&device->pool->lock);
    return NULL;
}

struct gpu_buffer *gpu_buffer_new(struct gpu_device *device, size_t size, struct error *err)
{
    size_t block = block_size(min_size(size, SIZE_MAX / 4));
    struct gpu_buffer *buffer = NULL;
    if (!claim(device->pool, block, &buffer)) {
        set_error(err, ERR_DEVICE_MEMORY, "%s: no room for %zu MiB, with %zu of %zu MiB in use",
                  device->info.id, block / MIB, gpu_memory_usage(device).live / MIB,
                  device->pool->budget / MIB);
        return NULL;
    }
    if (!buffer)
        buffer = create(device, block, err);
    if (buffer) {
        buffer->size = size;
        atomic_init(&buffer->references, 1);
    }
    return buffer;
}

struct gpu_buffer *gpu_buffer_retain(struct gpu_buffer *buffer)
{
    if (buffer)
        atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

void gpu_buffer_release(struct gpu_buffer *buffer)
{
    if (!buffer || atomic_fetch_sub(&buffer->references, 1) > 1)
        return;
    struct gpu_device *device = buffer->device;
    struct gpu_pool *pool = device->pool;
    size_t block = block_size(buffer->size);
    pthread_mutex_lock(&pool->lock);
    list_insert_after(&pool->idle, &buffer->by_age);
    list_insert_after(class_of(pool, block), &buffer->in_class);
    pool->usage.live -= block;
    pool->usage.idle += block;
    bool over_limit = pool->usage.idle > pool->idle_limit;
    pthread_mutex_unlock(&pool->lock);
    if (over_limit)
        gpu_memory_trim(device, pool->idle_limit);
}
