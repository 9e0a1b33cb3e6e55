/*
 * The pixels of one revision of a stored image: a ground, which is one colour or one whole
 * picture, under the tiles that edits have changed since. A canvas is a source, released with
 * source_release(). Once shared it never changes, so any thread may read it.
 */
#pragma once

#include "compute/plan/op.h"
#include "compute/plan/source.h"
#include "compute/store/mirror.h"
#include "compute/store/tiles.h"

#define MAX_PIXEL_BYTES 16

struct ground {
    atomic_int references;
    int listings[LISTING_COUNT];
    uint64_t stamp;
    int64_t disk_node;  /* As in struct tile_node. */
    struct image image; /* Empty if the ground is one colour. */
    uint8_t color_row[TILE_SIDE * MAX_PIXEL_BYTES];
};

/* What all canvases share. It outlives them. */
struct canvas_home {
    struct buffer_pool *pool;
    atomic_uint_least64_t last_stamp;
    struct mirrors mirrors;
};

struct canvas {
    struct source source;
    struct canvas_home *home;
    struct ground *ground;
    struct tile_node *tiles;
    struct mirror *mirror; /* Shared with the other revisions of the image. */
    atomic_uint reads;     /* Jobs so far, among which the scheduler splits an upload's cost. */
};

void canvas_home_init(struct canvas_home *home, struct buffer_pool *pool);

/* For a new tile. */
uint64_t canvas_stamp(struct canvas_home *home);

/* RGBA, all of one colour, which takes no memory for pixels. */
struct canvas *canvas_of_color(struct canvas_home *home, struct shape shape, struct color color,
                               struct error *err);

/* Likewise, of any shape. */
struct canvas *canvas_of_pixel(struct canvas_home *home, struct shape shape, const void *pixel,
                               struct error *err);

/* The ground of `under`, with `tiles` in the place of its own. Takes those over, even on failure.
 */
struct canvas *canvas_with_tiles(const struct canvas *under, struct tile_node *tiles,
                                 struct error *err);

/* It shares the image's memory, unless that would keep much else alive. */
struct canvas *canvas_of_image(struct canvas_home *home, const struct image *image,
                               struct error *err);

/*
 * `old` with `patch` in the place of `part`, which may be empty. It shares every tile that stays
 * the same. Like those above, it has no profile and no mirror until canvas_finish().
 */
struct canvas *canvas_patched(const struct canvas *old, struct rect part, const struct image *patch,
                              struct error *err);

/* Readies a new canvas for use. It inherits the mirror of `replaced` (or NULL), if that fits. */
bool canvas_finish(struct canvas *canvas, struct buffer *profile, const struct canvas *replaced,
                   struct error *err);

/* NULL if the source is of another kind. */
struct canvas *canvas_of_source(struct source *source);

/* Whether the two are made of the very same ground and tiles. */
bool canvas_shares_all(const struct canvas *a, const struct canvas *b);

/* Whether it is a transparent colour and nothing else. It looks at no tile. */
bool canvas_is_clear(const struct canvas *canvas);

static inline struct mirrored canvas_mirrored(const struct canvas *canvas)
{
    return (struct mirrored){&canvas->source, canvas->mirror};
}

/* As tiles_list(), for the ground as well. */
size_t canvas_list(const struct canvas *canvas, enum listing listing, int change);

/* Both accept NULL. */
struct canvas *canvas_retain(struct canvas *canvas);
void canvas_release(struct canvas *canvas);
