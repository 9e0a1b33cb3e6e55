#include "compute/paint/stroke_buffer.h"

#include <stdlib.h>

#include "compute/paint/color_sum.h"
#include "compute/plan/run.h"
#include "kernels/host/painting.h"

/* Rows of tiles painted in one run, which bounds the memory that a long diagonal takes. */
#define BAND_TILES 8

_Static_assert(TILE_SIDE == 1 << DABS_BIN_SHIFT, "a tile lies in one bin");

static struct shape wet_shape(struct shape shape)
{
    return (struct shape){shape.width, shape.height, 4, SAMPLE_F32};
}

static size_t tile_bytes(struct shape shape)
{
    return (size_t)TILE_SIDE * TILE_SIDE * pixel_bytes(shape);
}

static struct view view_of_tile(const struct tile_node *tile, struct shape shape, int column,
                                int row)
{
    return (struct view){
        tile ? (u8 *)tile->pixels : NULL,
        {shape, column * TILE_SIDE, row * TILE_SIDE, TILE_SIDE * pixel_bytes(shape)}};
}

/* Its pixels are NULL if the tree has no such tile. */
static struct view find_tile(const struct tile_node *tree, struct shape shape, int column, int row)
{
    return view_of_tile(tiles_find(tree, shape, column, row), shape, column, row);
}

/* An image that holds `part` of a larger one, as kernels address it. */
static struct view view_of_part(const struct image *image, struct rect part)
{
    return (struct view){image->pixels, {image->shape, part.x, part.y, (i32)image->stride}};
}

static struct rect part_in_tile(struct rect rect, int column, int row)
{
    return rect_intersect(rect,
                          make_rect(column * TILE_SIDE, row * TILE_SIDE, TILE_SIDE, TILE_SIDE));
}

static void copy_part(struct view to, struct view from, struct rect part)
{
    copy_rows(view_at(to, part.x, part.y), (size_t)to.at.stride, view_at(from, part.x, part.y),
              (size_t)from.at.stride, (size_t)part.width * pixel_bytes(to.at.shape), part.height);
}

/* A tree as an image. Where it has no tile all bits are set, which in f32 is NaN. */
struct tree_source {
    struct source source;
    struct tile_node *tree;
};

static const struct image *no_image(const struct source *source)
{
    return NULL;
}

static void read_tree(const struct source *source, struct rect rect, uint8_t *to, size_t stride)
{
    const struct tile_node *tree = CONTAINER_OF(source, const struct tree_source, source)->tree;
    struct view out = {to, {source->shape, rect.x, rect.y, (i32)stride}};
    struct rect tiles = tiles_under(rect);
    for (int row = tiles.y; row < tiles.y + tiles.height; row++)
        for (int column = tiles.x; column < tiles.x + tiles.width; column++) {
            struct view tile = find_tile(tree, source->shape, column, row);
            struct rect part = part_in_tile(rect, column, row);
            if (tile.pixels)
                copy_part(out, tile, part);
            for (int y = part.y; y < part.y + part.height && !tile.pixels; y++)
                memset(view_at(out, part.x, y), 0xff,
                       (size_t)part.width * pixel_bytes(source->shape));
        }
}

static void destroy_tree_source(struct source *source)
{
    struct tree_source *self = CONTAINER_OF(source, struct tree_source, source);
    tiles_release(self->tree);
    free(self);
}

static const struct step *add_tree(struct plan *plan, struct tile_node *tree, struct shape shape,
                                   struct error *err)
{
    static const struct source_class class = {no_image, read_tree, .destroy = destroy_tree_source};
    struct tree_source *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    *self = (struct tree_source){{&class, 1, shape, .orientation = 1}, tiles_retain(tree)};
    const struct step *step = plan_add_source(plan, &self->source, err);
    source_release(&self->source);
    return step;
}

/* Readying a rectangle of tiles for paint. */
struct claim {
    struct stroke_buffer *buffer;
    const struct dabs_args *args; /* If set, only the tiles that have dabs in `table`. */
    const u8 *table;
    struct view picture; /* Holds all that the stroke buffer lacks. */
};

static bool is_claimed(const struct claim *claim, int column, int row)
{
    if (!claim->args)
        return true;
    struct bin bin = bin_at(claim->table, claim->args, column * TILE_SIDE, row * TILE_SIDE);
    return bin.next < bin.end;
}

/* The bounds of the claimed ones among `tiles`, or only of those that the stroke buffer lacks. */
static struct rect claimed_tiles(const struct claim *claim, struct rect tiles, bool lacking)
{
    const struct stroke_buffer *buffer = claim->buffer;
    struct rect bounds = {0};
    for (int row = tiles.y; row < tiles.y + tiles.height; row++)
        for (int column = tiles.x; column < tiles.x + tiles.width; column++)
            if (is_claimed(claim, column, row) &&
                !(lacking && tiles_find(buffer->before, buffer->shape, column, row)))
                bounds = rect_union(bounds, make_rect(column, row, 1, 1));
    return bounds;
}

static bool claim_before(void *context, int column, int row, struct tile_node *old,
                         struct tile_node **tile)
{
    const struct claim *claim = context;
    struct shape shape = claim->buffer->shape;
    if (old || !is_claimed(claim, column, row)) {
        *tile = tiles_retain(old);
        return true;
    }
    *tile = tile_new(tile_bytes(shape), claim->buffer->generation);
    if (*tile)
        copy_part(view_of_tile(*tile, shape, column, row), claim->picture,
                  part_in_tile(shape_rect(shape), column, row));
    return *tile != NULL;
}

static void wet_tile(const struct stroke_buffer *buffer, struct tile_node *tile, int column,
                     int row)
{
    struct view wet = view_of_tile(tile, wet_shape(buffer->shape), column, row);
    struct view before = find_tile(buffer->before, buffer->shape, column, row);
    struct rect part = part_in_tile(shape_rect(buffer->shape), column, row);
    memset(tile->pixels, 0, tile_bytes(wet.at.shape));
    for (int y = part.y; y < part.y + part.height && !buffer->medium.isolated; y++)
        for (int x = part.x; x < part.x + part.width; x++)
            view_store(wet, x, y, premultiply_finite(view_load(before, x, y)));
}

static bool claim_wet(void *context, int column, int row, struct tile_node *old,
                      struct tile_node **tile)
{
    const struct claim *claim = context;
    const struct stroke_buffer *buffer = claim->buffer;
    size_t bytes = tile_bytes(wet_shape(buffer->shape));
    if ((old && old->stamp == buffer->generation) || !is_claimed(claim, column, row)) {
        *tile = tiles_retain(old);
        return true;
    }
    *tile = tile_new(bytes, buffer->generation);
    if (*tile && old)
        memcpy((*tile)->pixels, old->pixels, bytes);
    else if (*tile)
        wet_tile(buffer, *tile, column, row);
    return *tile != NULL;
}

static bool replace_tiles(struct tile_node **tree, struct rect tiles, tile_replacer *replace,
                          struct claim *claim, struct error *err)
{
    struct tile_node *replaced;
    if (!tiles_replace(*tree, claim->buffer->shape, tiles, replace, claim, &replaced))
        return fail_no_memory(err);
    tiles_release(*tree);
    *tree = replaced;
    return true;
}

static size_t bytes_to_claim(const struct claim *claim, struct rect tiles)
{
    const struct stroke_buffer *buffer = claim->buffer;
    size_t bytes = 0;
    for (int row = tiles.y; row < tiles.y + tiles.height; row++)
        for (int column = tiles.x; column < tiles.x + tiles.width; column++) {
            const struct tile_node *wet = tiles_find(buffer->wet, buffer->shape, column, row);
            if (is_claimed(claim, column, row) && (!wet || wet->stamp != buffer->generation))
                bytes +=
                    tile_bytes(wet_shape(buffer->shape)) + (wet ? 0 : tile_bytes(buffer->shape));
        }
    return bytes;
}

static bool claim_tiles(struct claim *claim, struct plan *plan, struct rect tiles,
                        struct error *err)
{
    struct stroke_buffer *buffer = claim->buffer;
    if (!plan_charge(plan, bytes_to_claim(claim, tiles), err))
        return false;
    struct rect lacking = claimed_tiles(claim, tiles, true);
    if (!rect_is_empty(lacking)) {
        struct rect area = tiles_area(buffer->shape, lacking);
        struct image picture;
        if (!plan_read(plan, plan->current.step, area, &picture, err))
            return false;
        claim->picture = view_of_part(&picture, area);
        bool ok = replace_tiles(&buffer->before, lacking, claim_before, claim, err);
        image_release(&picture);
        if (!ok)
            return false;
    }
    return replace_tiles(&buffer->wet, tiles, claim_wet, claim, err);
}

/* Runs `step` over the wet tiles within `area`, and writes the result back. */
static bool repaint(const struct claim *claim, struct plan *scratch, struct step step,
                    struct rect area, struct error *err)
{
    const struct stroke_buffer *buffer = claim->buffer;
    struct image painted;
    scratch->current.step = add_tree(scratch, buffer->wet, step.shape, err);
    if (!scratch->current.step || !plan_apply(scratch, step, err) ||
        !plan_read(scratch, scratch->current.step, area, &painted, err))
        return false;
    struct rect tiles = tiles_under(area);
    for (int row = tiles.y; row < tiles.y + tiles.height; row++)
        for (int column = tiles.x; column < tiles.x + tiles.width; column++)
            if (is_claimed(claim, column, row))
                copy_part(find_tile(buffer->wet, step.shape, column, row),
                          view_of_part(&painted, area), part_in_tile(area, column, row));
    image_release(&painted);
    return true;
}

bool stroke_buffer_paint(struct stroke_buffer *buffer, struct plan *plan, struct dab_list *list,
                         struct source *tip, struct source *texture, struct error *err)
{
    struct dabs_args args;
    if (!list->count)
        return true;
    if (!dab_list_finish(list, &args, err))
        return false;
    args.stays_wet = true;
    struct claim claim = {buffer, &args, list->table->data};
    struct plan scratch = {.env = plan->env};
    struct step step = {wet_shape(buffer->shape), .kernel = &kernel_dabs, .args = &args,
                        .table = buffer_bytes(list->table)};
    bool ok = plan_add_optional(&scratch, tip, &step.inputs[DABS_TIP], err) &&
              plan_add_optional(&scratch, texture, &step.inputs[DABS_TEXTURE], err);

    struct rect all = tiles_under(args.area);
    for (int row = all.y; ok && row < all.y + all.height; row += BAND_TILES) {
        struct rect band = rect_intersect(all, make_rect(all.x, row, all.width, BAND_TILES));
        struct rect tiles = claimed_tiles(&claim, band, false);
        ok = rect_is_empty(tiles) ||
             (claim_tiles(&claim, plan, tiles, err) &&
              repaint(&claim, &scratch, step,
                      rect_intersect(args.area, tiles_area(buffer->shape, tiles)), err));
    }
    plan_free(&scratch);
    dab_list_clear(list);
    return ok;
}

static void sample_tile(const struct stroke_buffer *buffer, const struct dab *probe, int column,
                        int row, struct color_sum *total)
{
    struct view wet = find_tile(buffer->wet, wet_shape(buffer->shape), column, row);
    struct view before = find_tile(buffer->before, buffer->shape, column, row);
    struct rect part =
        rect_intersect(part_in_tile(probe->box, column, row), shape_rect(buffer->shape));
    struct color_sum sum = *total;
    for (int y = part.y; y < part.y + part.height; y++)
        for (int x = part.x; x < part.x + part.width; x++) {
            double weight = max_float(0, round_coverage(probe->tip, probe, anchor_dx(probe->at, x),
                                                        anchor_dy(probe->at, y)));
            if (weight == 0)
                continue;
            struct pixel pixel = view_load(wet, x, y);
            if (buffer->medium.isolated)
                pixel = wet_look(buffer->medium, view_load(before, x, y), pixel);
            color_sum_add(&sum, pixel, weight);
        }
    *total = sum;
}

bool stroke_buffer_sample(struct stroke_buffer *buffer, struct plan *plan, const struct dab *probe,
                          struct pixel *color, struct error *err)
{
    struct rect tiles = tiles_under(rect_intersect(probe->box, shape_rect(buffer->shape)));
    if (!claim_tiles(&(struct claim){buffer}, plan, tiles, err))
        return false;
    struct color_sum sum = {0};
    for (int row = tiles.y; row < tiles.y + tiles.height; row++)
        for (int column = tiles.x; column < tiles.x + tiles.width; column++)
            sample_tile(buffer, probe, column, row, &sum);
    *color = color_sum_mean(sum);
    return true;
}

bool plan_dry(struct plan *plan, const struct stroke_buffer *buffer, struct rect area,
              struct error *err)
{
    if (rect_is_empty(area))
        return true;
    plan->copies_pixels = true;
    struct dry_args args = {buffer->medium, area};
    struct step step = {buffer->shape, .kernel = &kernel_dry, .args = &args};
    step.inputs[DRY_BEFORE] = add_tree(plan, buffer->before, buffer->shape, err);
    step.inputs[DRY_WET] = add_tree(plan, buffer->wet, wet_shape(buffer->shape), err);
    step.inputs[DRY_PICTURE] = plan->current.step;
    if (!step.inputs[DRY_BEFORE] || !step.inputs[DRY_WET] || !plan_apply(plan, step, err))
        return false;
    if (!plan->masking.mask)
        return true;
    /* The picture shows the earlier pieces already, which must not be mixed in twice. */
    args.undoes = true;
    plan->masking.before = plan->current;
    plan->masking.before.step = plan_add_step(plan, step, err);
    return plan->masking.before.step;
}

struct stroke_buffer stroke_buffer_continue(const struct stroke_buffer *buffer)
{
    return (struct stroke_buffer){buffer->shape, buffer->medium, tiles_retain(buffer->before),
                                  tiles_retain(buffer->wet), buffer->generation + 1};
}

void stroke_buffer_release(struct stroke_buffer *buffer)
{
    tiles_release(buffer->before);
    tiles_release(buffer->wet);
    buffer->before = buffer->wet = NULL;
}

size_t stroke_buffer_bytes(const struct stroke_buffer *buffer)
{
    size_t tiles = buffer->wet ? (size_t)buffer->wet->tile_count : 0;
    return tiles * (tile_bytes(buffer->shape) + tile_bytes(wet_shape(buffer->shape)));
}
