/*
 * A sparse, immutable quadtree of tiles. A changed tree shares all but the paths to its new tiles
 * with the old one, so a change costs what it touches. NULL is the tree without tiles.
 */
#pragma once

#include "compute/base/image.h"

#define TILE_SIDE 64

/* The sets of trees whose memory is counted. */
enum listing {
    LISTING_STORED,
    LISTING_HELD, /* Stored, or replaced but still read by a job. */
    LISTING_COUNT
};

struct tile_node {
    atomic_int references;
    int listings[LISTING_COUNT]; /* See tiles_list(). */
    int tile_count;
    size_t bytes;                  /* Of this node alone. */
    struct tile_node *children[4]; /* In reading order. A tile has none. */
    uint64_t stamp;                /* A tile's: no other pixels ever have the same. */
    int64_t disk_node;             /* Where the disk last had it, or 0. Only save.c changes it. */
    uint8_t pixels[];              /* A tile's, with no gap between rows. */
};

/* The tiles that hold a part of an image, as columns and rows. */
struct rect tiles_under(struct rect part);

/* The pixels of an image that those columns and rows hold. */
struct rect tiles_area(struct shape shape, struct rect tiles);

/* The square of tiles that the root covers. Its side is at most 1024, so 10 levels down. */
struct rect tiles_root(struct shape shape);

/* That of a node's child. */
struct rect tiles_quarter(struct rect square, int child);

/* A tile with unwritten pixels. NULL when out of memory. */
struct tile_node *tile_new(size_t pixel_bytes, uint64_t stamp);

/* Takes over the children, of which at least one is not NULL, unless it is out of memory. */
struct tile_node *tiles_branch(struct tile_node *const children[4]);

/* NULL where the tree of an image of that shape has no tile. */
const struct tile_node *tiles_find(const struct tile_node *tree, struct shape shape, int column,
                                   int row);

/* Gives a reference to what takes the place of `old`. Either may be NULL. */
typedef bool tile_replacer(void *context, int column, int row, struct tile_node *old,
                           struct tile_node **tile);

/* A reference to the tree with `tiles` replaced; `tree` itself if all stay. False: no memory. */
bool tiles_replace(struct tile_node *tree, struct shape shape, struct rect tiles,
                   tile_replacer *replace, void *context, struct tile_node **result);

/*
 * Adds (1) or takes back (-1) one listing of the tree, and gives the bytes of the nodes that
 * thereby enter or leave the listed ones. The caller lets one thread do so at a time.
 */
size_t tiles_list(struct tile_node *tree, enum listing listing, int change);

struct tile_node *tiles_retain(struct tile_node *tree);
void tiles_release(struct tile_node *tree);
