/*
 * A stored image's copy on one GPU. It is only a cache: it notes the stamp of each tile that it
 * holds, takes in those that a reader misses, and may be dropped at any time. Any thread may
 * call. Nobody waits for a mirror: who finds it in use gets an upload of their own.
 */
#pragma once

#include <pthread.h>

#include "compute/base/list.h"
#include "compute/executors/gpu/gpu.h"
#include "compute/plan/source.h"

struct mirrors {
    pthread_mutex_t lock; /* Over all mirrors, and never across a call to a device. */
    struct link resident; /* The longest unused first. */
    struct buffer_pool *pool;
};

/* One revision of a stored image, and the mirror that all its revisions share. */
struct mirrored {
    const struct source *source;
    struct mirror *mirror;
};

void mirrors_init(struct mirrors *mirrors, struct buffer_pool *pool);

/* Drops the longest unused mirrors on a device until they take at most `keep` bytes. */
void mirrors_trim(struct mirrors *mirrors, const struct gpu_device *device, size_t keep);

/* An empty mirror. NULL when out of memory. */
struct mirror *mirror_new(struct mirrors *mirrors);

struct mirror *mirror_retain(struct mirror *mirror);

/* Accepts NULL. */
void mirror_release(struct mirror *mirror);

/* A canvas's read_on_device(). */
bool mirror_read(struct mirrored canvas, struct gpu_lane *lane, struct rect part,
                 struct gpu_image *image, struct error *err);

/*
 * Keeps on the device what an edit made there: `canvas` is `old` with `patch` in its place. `old`
 * may be NULL if the patch is whole. It fails only if the device does.
 */
bool mirror_absorb(struct mirrored canvas, const struct source *old, struct gpu_lane *lane,
                   const struct gpu_image *patch, struct error *err);

/* About what fraction of a part of the canvas is on that device now. */
double mirror_coverage(struct mirrored canvas, const struct gpu_device *device, struct rect part);
