#include "compute/store/mirror.h"

#include <stdlib.h>

#include "compute/store/tiles.h"

#define STAGING_BYTES (16 * MIB)
#define COVERAGE_SAMPLES 8 /* A side. */

struct mirror {
    atomic_int references;
    struct mirrors *mirrors;
    struct link link;
    bool claimed;           /* One thread is changing the rest, outside the lock. */
    struct gpu_image image; /* Room for the whole image, or empty. */
    uint64_t *stamps;       /* Of the tiles in `image`, row by row; 0 where it holds none. */
};

/* Which tiles of a part the mirror lacks. */
struct lack {
    struct rect tiles;
    bool overwrites; /* Some of them hold another revision's pixels, which may have readers. */
};

void mirrors_init(struct mirrors *mirrors, struct buffer_pool *pool)
{
    mirrors->pool = pool;
    pthread_mutex_init(&mirrors->lock, NULL);
    list_init(&mirrors->resident);
}

struct mirror *mirror_new(struct mirrors *mirrors)
{
    struct mirror *mirror = malloc(sizeof *mirror);
    if (mirror) {
        *mirror = (struct mirror){.references = 1, .mirrors = mirrors};
        list_init(&mirror->link);
    }
    return mirror;
}

struct mirror *mirror_retain(struct mirror *mirror)
{
    atomic_fetch_add(&mirror->references, 1);
    return mirror;
}

void mirror_release(struct mirror *mirror)
{
    if (!mirror || atomic_fetch_sub(&mirror->references, 1) > 1)
        return;
    pthread_mutex_lock(&mirror->mirrors->lock);
    list_remove(&mirror->link);
    pthread_mutex_unlock(&mirror->mirrors->lock);
    gpu_image_release(&mirror->image);
    free(mirror->stamps);
    free(mirror);
}

static bool lies_on(const struct mirror *mirror, const struct gpu_device *device)
{
    return mirror->image.buffer && mirror->image.buffer->device == device;
}

static bool has_readers(const struct mirror *mirror)
{
    return atomic_load(&mirror->image.buffer->references) > 1;
}

/* Takes the memory of the longest unused mirror, if those on the device have more than `keep`. */
static struct gpu_image evict_one(struct mirrors *mirrors, const struct gpu_device *device,
                                  size_t keep)
{
    struct gpu_image image = {0};
    struct mirror *oldest = NULL;
    size_t bytes = 0;
    pthread_mutex_lock(&mirrors->lock);
    for (struct link *at = mirrors->resident.previous; at != &mirrors->resident;
         at = at->previous) {
        struct mirror *mirror = CONTAINER_OF(at, struct mirror, link);
        if (lies_on(mirror, device)) {
            bytes += mirror->image.buffer->size;
            oldest = mirror;
        }
    }
    if (oldest && bytes > keep) {
        list_remove(&oldest->link);
        image = oldest->image;
        oldest->image = (struct gpu_image){0};
    }
    pthread_mutex_unlock(&mirrors->lock);
    return image;
}

void mirrors_trim(struct mirrors *mirrors, const struct gpu_device *device, size_t keep)
{
    for (struct gpu_image image; (image = evict_one(mirrors, device, keep)).buffer;)
        gpu_image_release(&image);
}

/* Under the lock. A claimed mirror is on no list, so nothing evicts it. */
static void claim(struct mirror *mirror)
{
    mirror->claimed = true;
    list_remove(&mirror->link);
}

static void unclaim(struct mirror *mirror)
{
    pthread_mutex_lock(&mirror->mirrors->lock);
    mirror->claimed = false;
    if (mirror->image.buffer)
        list_append(&mirror->mirrors->resident, &mirror->link);
    pthread_mutex_unlock(&mirror->mirrors->lock);
}

static uint64_t stamp_of(const struct source *source, int column, int row)
{
    return source->class->stamp(source, column, row);
}

static uint64_t *stamp_at(struct mirrored canvas, int column, int row)
{
    size_t across = (size_t)divide_up(canvas.source->shape.width, TILE_SIDE);
    return &canvas.mirror->stamps[(size_t)row * across + (size_t)column];
}

static void note_stamps(struct mirrored canvas, struct rect tiles, bool held)
{
    for (int row = tiles.y; row < tiles.y + tiles.height; row++)
        for (int column = tiles.x; column < tiles.x + tiles.width; column++)
            *stamp_at(canvas, column, row) = held ? stamp_of(canvas.source, column, row) : 0;
}

static struct lack find_lack(struct mirrored canvas, struct rect part)
{
    struct lack lack = {0};
    struct rect tiles = tiles_under(part);
    for (int row = tiles.y; row < tiles.y + tiles.height; row++) {
        for (int column = tiles.x; column < tiles.x + tiles.width; column++) {
            uint64_t held = *stamp_at(canvas, column, row);
            if (held != stamp_of(canvas.source, column, row)) {
                lack.tiles = rect_union(lack.tiles, make_rect(column, row, 1, 1));
                lack.overwrites |= held != 0;
            }
        }
    }
    return lack;
}

/* Half of a device's own memory may hold mirrors. In the host's they would only double pixels. */
static size_t allowance(const struct gpu_device *device)
{
    return device->info.shares_memory ? 0 : gpu_memory_budget(device) / 2;
}

static bool may_mirror(struct mirrored canvas, const struct gpu_device *device)
{
    return shape_bytes(canvas.source->shape) <= allowance(device) / 2;
}

/* Leaves a claimed mirror empty, with room among the others on the device. */
static bool clear(struct mirrored canvas, const struct gpu_device *device)
{
    struct mirror *mirror = canvas.mirror;
    struct rect all = tiles_under(shape_rect(canvas.source->shape));
    gpu_image_release(&mirror->image);
    mirrors_trim(mirror->mirrors, device, allowance(device) - shape_bytes(canvas.source->shape));
    free(mirror->stamps);
    mirror->stamps = calloc((size_t)all.width * (size_t)all.height, sizeof *mirror->stamps);
    return mirror->stamps;
}

/* Waits for the lane even after a failure, since queued work may still use its memory. */
static bool settle(struct gpu_lane *lane, bool queued, struct error *err)
{
    struct error later;
    return lane->device->backend->wait(lane, queued ? err : &later) && queued;
}

static bool upload_rows(struct gpu_lane *lane, const struct gpu_image *to, struct rect part,
                        struct host_rows from, struct error *err)
{
    size_t row_bytes = shape_row_bytes(shape_of_part(to->shape, part));
    return settle(lane,
                  lane->device->backend->upload(lane, gpu_image_rows(to, part.x, part.y), from,
                                                row_bytes, part.height, err),
                  err);
}

static bool upload(struct mirrored canvas, struct gpu_lane *lane, const struct gpu_image *to,
                   struct rect part, struct error *err)
{
    const struct source *source = canvas.source;
    const struct image *whole = source->class->image(source);
    if (rect_is_empty(part))
        return true;
    if (whole) {
        struct host_rows from = {image_at(whole, part.x, part.y), whole->stride, whole->buffer};
        return upload_rows(lane, to, part, from, err);
    }

    size_t stride = shape_row_bytes(shape_of_part(source->shape, part));
    int band_height = min_int(part.height, (int)(STAGING_BYTES / stride));
    struct buffer *staging =
        buffer_new(canvas.mirror->mirrors->pool, stride * (size_t)band_height, err);
    bool ok = staging;
    for (int y = part.y; ok && y < part.y + part.height; y += band_height) {
        struct rect band = rect_intersect(part, make_rect(part.x, y, part.width, band_height));
        source->class->read(source, band, staging->data, stride);
        ok = upload_rows(lane, to, band, (struct host_rows){staging->data, stride, staging}, err);
    }
    buffer_release(staging);
    return ok;
}

/* Gives the mirror's image if it holds the part; else claims it, if it may be changed. */
static bool find_or_claim(struct mirrored canvas, const struct gpu_device *device, struct rect part,
                          struct gpu_image *image)
{
    struct mirror *mirror = canvas.mirror;
    bool claimed = false;
    pthread_mutex_lock(&mirror->mirrors->lock);
    if (!mirror->claimed && lies_on(mirror, device)) {
        struct lack lack = find_lack(canvas, part);
        if (rect_is_empty(lack.tiles)) {
            *image = gpu_image_retain(&mirror->image);
            list_remove(&mirror->link);
            list_append(&mirror->mirrors->resident, &mirror->link);
        } else {
            claimed = !lack.overwrites || !has_readers(mirror);
        }
    } else {
        claimed = !mirror->claimed;
    }
    if (claimed)
        claim(mirror);
    pthread_mutex_unlock(&mirror->mirrors->lock);
    return claimed;
}

/* Has a claimed mirror hold the part. If there is no room for it, `image` stays empty. */
static bool fill(struct mirrored canvas, struct gpu_lane *lane, struct rect part,
                 struct gpu_image *image, struct error *err)
{
    struct mirror *mirror = canvas.mirror;
    struct shape shape = canvas.source->shape;
    if (!lies_on(mirror, lane->device)) {
        if (!clear(canvas, lane->device))
            return true;
        if (!gpu_image_new(&mirror->image, lane->device, shape, shape_rect(shape), err))
            return err->code == ERR_DEVICE_MEMORY;
    }
    struct rect tiles = find_lack(canvas, part).tiles;
    bool ok = upload(canvas, lane, &mirror->image, tiles_area(shape, tiles), err);
    note_stamps(canvas, tiles, ok);
    if (ok)
        *image = gpu_image_retain(&mirror->image);
    return ok;
}

bool mirror_read(struct mirrored canvas, struct gpu_lane *lane, struct rect part,
                 struct gpu_image *image, struct error *err)
{
    *image = (struct gpu_image){0};
    if (may_mirror(canvas, lane->device) && find_or_claim(canvas, lane->device, part, image)) {
        bool ok = fill(canvas, lane, part, image, err);
        unclaim(canvas.mirror);
        if (!ok)
            return false;
    }
    if (image->buffer)
        return true;
    if (gpu_image_new(image, lane->device, canvas.source->shape, part, err) &&
        upload(canvas, lane, image, part, err))
        return true;
    gpu_image_release(image);
    return false;
}

static void adopt(struct mirrored canvas, const struct gpu_image *whole)
{
    if (clear(canvas, whole->buffer->device)) {
        canvas.mirror->image = gpu_image_retain(whole);
        note_stamps(canvas, tiles_under(whole->rect), true);
    }
}

static bool copy_in(struct mirrored canvas, const struct source *old, struct gpu_lane *lane,
                    const struct gpu_image *patch, struct error *err)
{
    struct rect part = patch->rect, tiles = tiles_under(part);
    bool queued = lane->device->backend->copy(
        lane, gpu_image_rows(&canvas.mirror->image, part.x, part.y),
        gpu_image_rows(patch, part.x, part.y), shape_row_bytes(shape_of_part(patch->shape, part)),
        part.height, err);
    bool ok = settle(lane, queued, err);
    for (int row = tiles.y; row < tiles.y + tiles.height; row++) {
        for (int column = tiles.x; column < tiles.x + tiles.width; column++) {
            uint64_t *stamp = stamp_at(canvas, column, row);
            bool was_current = *stamp == stamp_of(old, column, row);
            *stamp = ok && was_current ? stamp_of(canvas.source, column, row) : 0;
        }
    }
    return ok;
}

bool mirror_absorb(struct mirrored canvas, const struct source *old, struct gpu_lane *lane,
                   const struct gpu_image *patch, struct error *err)
{
    struct mirror *mirror = canvas.mirror;
    if (!patch->buffer || !may_mirror(canvas, lane->device))
        return true;
    bool whole = rect_equal(patch->rect, shape_rect(canvas.source->shape));
    pthread_mutex_lock(&mirror->mirrors->lock);
    bool claimed =
        !mirror->claimed && (whole || (lies_on(mirror, lane->device) && !has_readers(mirror)));
    if (claimed)
        claim(mirror);
    pthread_mutex_unlock(&mirror->mirrors->lock);
    if (!claimed)
        return true;

    if (whole)
        adopt(canvas, patch);
    bool ok = whole || copy_in(canvas, old, lane, patch, err);
    unclaim(mirror);
    return ok;
}

double mirror_coverage(struct mirrored canvas, const struct gpu_device *device, struct rect part)
{
    struct mirror *mirror = canvas.mirror;
    struct rect tiles = tiles_under(part);
    int across = min_int(tiles.width, COVERAGE_SAMPLES);
    int down = min_int(tiles.height, COVERAGE_SAMPLES), held = 0;
    pthread_mutex_lock(&mirror->mirrors->lock);
    for (int i = 0; !mirror->claimed && lies_on(mirror, device) && i < across * down; i++) {
        int column = tiles.x + i % across * tiles.width / across;
        int row = tiles.y + i / across * tiles.height / down;
        held += *stamp_at(canvas, column, row) == stamp_of(canvas.source, column, row);
    }
    pthread_mutex_unlock(&mirror->mirrors->lock);
    return held ? (double)held / (across * down) : 0;
}
