#include "compute/store/load.h"

#include <search.h>
#include <stdlib.h>

#include "compute/base/log.h"
#include "compute/store/records.h"

/* A node that has been read, for its other uses. It has a reference to what it was read as. */
struct shared_node {
    int64_t id; /* First, so that it is its own key. */
    struct shape shape;
    struct rect square;
    struct tile_node *tiles;
    struct canvas *ground;
    struct buffer *profile;
};

struct loading {
    struct database *database;
    const struct load_order *order;
    void *shared;       /* A tsearch() tree. */
    struct shape shape; /* Of the image at hand. */
    struct error *err;
};

static int compare_ids(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void shared_node_free(void *key)
{
    struct shared_node *node = key;
    tiles_release(node->tiles);
    canvas_release(node->ground);
    buffer_release(node->profile);
    free(node);
}

/* The node's entry, which is empty the first time. NULL on failure. */
static struct shared_node *share(struct loading *loading, int64_t id, struct shape shape,
                                 struct rect square)
{
    struct shared_node **found = tfind(&id, &loading->shared, compare_ids);
    if (found && shape_equal((*found)->shape, shape) && rect_equal((*found)->square, square))
        return *found;
    if (found) {
        (void)fail_damaged_store(loading->err, "a tile lies in two places");
        return NULL;
    }
    struct shared_node *node = malloc(sizeof *node);
    if (node)
        *node = (struct shared_node){id, shape, square};
    if (node && tsearch(node, &loading->shared, compare_ids))
        return node;
    free(node);
    (void)fail_no_memory(loading->err);
    return NULL;
}

/* The node of that square of tiles. */
static bool read_node(struct loading *loading, int64_t id, struct rect square,
                      struct node_record *node)
{
    if (!deadline_check(loading->order->deadline, loading->err) ||
        !node_read(loading->database, loading->order->group, id, node, loading->err))
        return false;
    const int64_t *children = node->children;
    bool is_branch = children[0] || children[1] || children[2] || children[3];
    return (is_branch == (square.width > 1) &&
            !rect_is_empty(tiles_area(loading->shape, square))) ||
           fail_damaged_store(loading->err, "a tile is out of place");
}

static bool read_tile(struct loading *loading, int64_t id, struct shape tile, uint8_t *to,
                      size_t stride)
{
    return blob_read(loading->database, loading->order->group, id, to, stride,
                     shape_row_bytes(tile), tile.height, loading->err);
}

static bool load_tiles(struct loading *loading, int64_t id, struct rect square,
                       struct tile_node **tree);

static struct tile_node *load_leaf(struct loading *loading, int64_t id, struct rect square)
{
    struct shape shape = shape_of_part(loading->shape, tiles_area(loading->shape, square));
    struct tile_node *tile = tile_new(shape_bytes(shape), canvas_stamp(loading->order->home));
    if (tile ? read_tile(loading, id, shape, tile->pixels, shape_row_bytes(shape))
             : fail_no_memory(loading->err))
        return tile;
    tiles_release(tile);
    return NULL;
}

static struct tile_node *load_branch(struct loading *loading, const struct node_record *node,
                                     struct rect square)
{
    struct tile_node *children[4] = {0};
    bool ok = true;
    for (int i = 0; ok && i < 4; i++)
        ok = load_tiles(loading, node->children[i], tiles_quarter(square, i), &children[i]);
    struct tile_node *branch = ok ? tiles_branch(children) : NULL;
    if (ok && !branch)
        (void)fail_no_memory(loading->err);
    for (int i = 0; !branch && i < 4; i++)
        tiles_release(children[i]);
    return branch;
}

static bool load_tiles(struct loading *loading, int64_t id, struct rect square,
                       struct tile_node **tree)
{
    *tree = NULL;
    if (!id)
        return true;
    struct node_record node;
    struct shared_node *shared = share(loading, id, loading->shape, square);
    if (shared && !shared->tiles && read_node(loading, id, square, &node))
        shared->tiles = square.width == 1 ? load_leaf(loading, id, square)
                                          : load_branch(loading, &node, square);
    if (!shared || !shared->tiles)
        return false;
    shared->tiles->disk_node = id;
    *tree = tiles_retain(shared->tiles);
    return true;
}

/* A picture lacks no tile, so no pixel stays as the pool gave it. */
static bool load_picture(struct loading *loading, int64_t id, struct rect square,
                         const struct image *picture)
{
    struct rect area = tiles_area(picture->shape, square);
    struct node_record node;
    if (rect_is_empty(area))
        return true;
    if (!read_node(loading, id, square, &node))
        return false;
    if (square.width == 1)
        return read_tile(loading, id, shape_of_part(picture->shape, area),
                         image_at(picture, area.x, area.y), picture->stride);
    for (int i = 0; i < 4; i++)
        if (!load_picture(loading, node.children[i], tiles_quarter(square, i), picture))
            return false;
    return true;
}

/* A canvas without tiles. */
static struct canvas *load_ground(struct loading *loading, const struct image_record *record)
{
    struct canvas_home *home = loading->order->home;
    struct shape shape = loading->shape;
    if (!record->ground)
        return canvas_of_pixel(home, shape, record->color, loading->err);
    struct shared_node *shared = share(loading, record->ground, shape, tiles_root(shape));
    struct image picture = {0};
    if (shared && !shared->ground && image_new(&picture, home->pool, shape, loading->err) &&
        load_picture(loading, record->ground, tiles_root(shape), &picture))
        shared->ground = canvas_of_image(home, &picture, loading->err);
    image_release(&picture);
    if (!shared || !shared->ground)
        return NULL;
    shared->ground->ground->disk_node = record->ground;
    return canvas_retain(shared->ground);
}

/* *profile is borrowed, and NULL for none. */
static bool load_profile(struct loading *loading, int64_t id, struct buffer **profile)
{
    *profile = NULL;
    if (!id)
        return true;
    struct shared_node *shared = share(loading, id, (struct shape){0}, (struct rect){0});
    struct node_record node;
    if (shared && !shared->profile &&
        node_read(loading->database, loading->order->group, id, &node, loading->err)) {
        size_t size = (uint32_t)node.size;
        struct buffer *buffer = buffer_new(loading->order->home->pool, size, loading->err);
        if (buffer && blob_read(loading->database, loading->order->group, id, buffer->data, size,
                                size, 1, loading->err))
            shared->profile = buffer_retain(buffer);
        buffer_release(buffer);
    }
    *profile = shared ? shared->profile : NULL;
    return *profile;
}

static struct canvas *load_canvas(struct loading *loading, const struct image_record *record)
{
    loading->shape = record->info.shape;
    struct buffer *profile;
    struct tile_node *tiles;
    struct canvas *ground = load_ground(loading, record), *canvas = NULL;
    if (ground && load_profile(loading, record->profile, &profile) &&
        load_tiles(loading, record->tiles, tiles_root(loading->shape), &tiles))
        canvas = canvas_with_tiles(ground, tiles, loading->err);
    canvas_release(ground);
    if (!canvas)
        return NULL;
    canvas->source.resolution = record->resolution;
    if (canvas_finish(canvas, profile, NULL, loading->err))
        return canvas;
    canvas_release(canvas);
    return NULL;
}

static bool load_pixels(struct loading *loading, const struct image_record *records,
                        struct stored_image *images, int count)
{
    for (int i = 0; i < count; i++) {
        images[i].canvas = load_canvas(loading, &records[i]);
        if (!images[i].canvas && loading->err->code != ERR_DAMAGED_IMAGE)
            return false;
        if (!images[i].canvas)
            log_error("store-dir: the image '%s' of the group '%s' cannot be read: %s",
                      images[i].info.name, loading->order->group, loading->err->detail);
    }
    return true;
}

/* The group's row and its images' rows vouch for each other, so neither is lost unnoticed. */
static bool check_records(const struct group_record *group, const struct image_record *records,
                          int count, struct error *err)
{
    bool is_whole = count == group->image_count;
    for (int i = 0; i < count; i++)
        is_whole &= strcmp(i ? records[i - 1].info.name : "", records[i].info.name) < 0;
    return is_whole || fail_damaged_store(err, "the list of the group's images is not whole");
}

bool load_group(struct database *database, const struct load_order *order,
                struct stored_image **images, int *count, struct error *err)
{
    struct loading loading = {database, order, .err = err};
    struct group_record group;
    struct image_record *records = NULL;
    int found = 0;
    *images = NULL;
    bool ok =
        database_run(database, QUERY("BEGIN", ""), err) &&
        group_read(database, order->group, &group, err) &&
        images_read(database, order->group, &records, &found, err) &&
        check_records(&group, records, found, err) &&
        (found < 1 || (*images = calloc((size_t)found, sizeof **images)) || fail_no_memory(err));
    *count = ok ? found : 0;
    for (int i = 0; i < *count; i++)
        (*images)[i] = (struct stored_image){records[i].info, .profile_node = records[i].profile};
    if (*count && order->home)
        ok = quota_take(order->quota, (size_t)group.bytes, err) &&
             load_pixels(&loading, records, *images, *count);
    database_roll_back(database);
    tdestroy(loading.shared, shared_node_free);
    free(records);
    return ok;
}
