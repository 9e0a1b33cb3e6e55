#include "compute/store/tiles.h"

#include <stdlib.h>

struct replacement {
    struct rect tiles;
    tile_replacer *replace;
    void *context;
};

struct rect tiles_under(struct rect part)
{
    if (rect_is_empty(part))
        return make_rect(0, 0, 0, 0);
    int column = part.x / TILE_SIDE, row = part.y / TILE_SIDE;
    return make_rect(column, row, divide_up(part.x + part.width, TILE_SIDE) - column,
                     divide_up(part.y + part.height, TILE_SIDE) - row);
}

struct rect tiles_area(struct shape shape, struct rect tiles)
{
    return rect_intersect(shape_rect(shape),
                          make_rect(tiles.x * TILE_SIDE, tiles.y * TILE_SIDE,
                                    tiles.width * TILE_SIDE, tiles.height * TILE_SIDE));
}

struct rect tiles_root(struct shape shape)
{
    int span = 1;
    while (span * TILE_SIDE < max_int(shape.width, shape.height))
        span *= 2;
    return make_rect(0, 0, span, span);
}

struct rect tiles_quarter(struct rect square, int child)
{
    int half = square.width / 2;
    return make_rect(square.x + child % 2 * half, square.y + child / 2 * half, half, half);
}

static struct tile_node *node_new(size_t pixel_bytes)
{
    struct tile_node *node = malloc(sizeof *node + pixel_bytes);
    if (node)
        *node = (struct tile_node){.references = 1, .bytes = sizeof *node + pixel_bytes};
    return node;
}

struct tile_node *tile_new(size_t pixel_bytes, uint64_t stamp)
{
    struct tile_node *tile = node_new(pixel_bytes);
    if (tile) {
        tile->tile_count = 1;
        tile->stamp = stamp;
    }
    return tile;
}

struct tile_node *tiles_branch(struct tile_node *const children[4])
{
    struct tile_node *node = node_new(0);
    for (int i = 0; node && i < 4; i++) {
        node->children[i] = children[i];
        node->tile_count += children[i] ? children[i]->tile_count : 0;
    }
    return node;
}

const struct tile_node *tiles_find(const struct tile_node *tree, struct shape shape, int column,
                                   int row)
{
    for (int half = tiles_root(shape).width / 2; tree && half; half /= 2)
        tree = tree->children[(row & half ? 2 : 0) + (column & half ? 1 : 0)];
    return tree;
}

/* Takes over `children` unless it fails. */
static bool branch(struct tile_node *old, struct tile_node *const children[4],
                   struct tile_node **result)
{
    bool is_empty = !children[0] && !children[1] && !children[2] && !children[3];
    if (is_empty || (old && memcmp(old->children, children, sizeof old->children) == 0)) {
        *result = is_empty ? NULL : tiles_retain(old);
        for (int i = 0; i < 4; i++)
            tiles_release(children[i]);
        return true;
    }
    *result = tiles_branch(children);
    return *result;
}

static bool replace_below(const struct replacement *replacement, struct tile_node *old,
                          struct rect square, struct tile_node **result)
{
    if (rect_is_empty(rect_intersect(replacement->tiles, square))) {
        *result = tiles_retain(old);
        return true;
    }
    if (square.width == 1)
        return replacement->replace(replacement->context, square.x, square.y, old, result);

    struct tile_node *children[4] = {0};
    bool ok = true;
    for (int i = 0; ok && i < 4; i++)
        ok = replace_below(replacement, old ? old->children[i] : NULL, tiles_quarter(square, i),
                           &children[i]);
    if (ok && branch(old, children, result))
        return true;
    for (int i = 0; i < 4; i++)
        tiles_release(children[i]);
    return false;
}

bool tiles_replace(struct tile_node *tree, struct shape shape, struct rect tiles,
                   tile_replacer *replace, void *context, struct tile_node **result)
{
    struct replacement replacement = {tiles, replace, context};
    return replace_below(&replacement, tree, tiles_root(shape), result);
}

size_t tiles_list(struct tile_node *tree, enum listing listing, int change)
{
    if (!tree)
        return 0;
    bool was_listed = tree->listings[listing] > 0;
    tree->listings[listing] += change;
    if (was_listed == (tree->listings[listing] > 0))
        return 0;
    size_t bytes = tree->bytes;
    for (int i = 0; i < 4; i++)
        bytes += tiles_list(tree->children[i], listing, change);
    return bytes;
}

struct tile_node *tiles_retain(struct tile_node *tree)
{
    if (tree)
        atomic_fetch_add_explicit(&tree->references, 1, memory_order_relaxed);
    return tree;
}

void tiles_release(struct tile_node *tree)
{
    if (!tree || atomic_fetch_sub(&tree->references, 1) > 1)
        return;
    for (int i = 0; i < 4; i++)
        tiles_release(tree->children[i]);
    free(tree);
}
