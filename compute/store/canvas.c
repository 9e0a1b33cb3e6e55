#include "compute/store/canvas.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/maths/pixel.h"

struct rows {
    const uint8_t *first;
    size_t stride;
};

struct patching {
    const struct canvas *old;
    struct rect part;
    const struct image *patch;
};

uint64_t canvas_stamp(struct canvas_home *home)
{
    return atomic_fetch_add(&home->last_stamp, 1) + 1;
}

void canvas_home_init(struct canvas_home *home, struct buffer_pool *pool)
{
    *home = (struct canvas_home){.pool = pool};
    mirrors_init(&home->mirrors, pool);
}

static struct ground *ground_new(struct canvas_home *home)
{
    struct ground *ground = malloc(sizeof *ground);
    if (ground)
        *ground = (struct ground){.references = 1, .stamp = canvas_stamp(home)};
    return ground;
}

static void ground_release(struct ground *ground)
{
    if (ground && atomic_fetch_sub(&ground->references, 1) == 1) {
        image_release(&ground->image);
        free(ground);
    }
}

/* The rows from (x, y) to the end of its tile, which is `tile` or else the ground. */
static struct rows rows_at(const struct canvas *canvas, const struct tile_node *tile, int x, int y)
{
    const struct ground *ground = canvas->ground;
    if (!tile)
        return ground->image.buffer
                   ? (struct rows){image_at(&ground->image, x, y), ground->image.stride}
                   : (struct rows){ground->color_row, 0};
    struct shape shape = canvas->source.shape;
    size_t pixel = (size_t)pixel_bytes(shape);
    size_t stride = pixel * (size_t)min_int(TILE_SIDE, shape.width - x / TILE_SIDE * TILE_SIDE);
    return (struct rows){
        tile->pixels + (size_t)(y % TILE_SIDE) * stride + (size_t)(x % TILE_SIDE) * pixel, stride};
}

static const struct tile_node *tile_at(const struct canvas *canvas, int column, int row)
{
    return tiles_find(canvas->tiles, canvas->source.shape, column, row);
}

static struct rect tile_area(const struct canvas *canvas, int column, int row)
{
    return tiles_area(canvas->source.shape, make_rect(column, row, 1, 1));
}

static const struct image *whole_image(const struct source *source)
{
    const struct canvas *canvas = (const struct canvas *)source;
    return !canvas->tiles && canvas->ground->image.buffer ? &canvas->ground->image : NULL;
}

static void read_part(const struct source *source, struct rect part, uint8_t *to, size_t stride)
{
    const struct canvas *canvas = (const struct canvas *)source;
    size_t pixel = (size_t)pixel_bytes(source->shape);
    struct rect tiles = tiles_under(part);
    int end = tiles.x + tiles.width;
    for (int row = tiles.y; row < tiles.y + tiles.height; row++) {
        for (int column = tiles.x, run; column < end; column += run) {
            const struct tile_node *tile = tile_at(canvas, column, row);
            /* Neighbours that all show a picture's ground are copied as one, in long rows. */
            bool shows_picture = !tile && canvas->ground->image.buffer;
            for (run = 1; shows_picture && column + run < end; run++)
                if (tile_at(canvas, column + run, row))
                    break;
            struct rect piece =
                rect_intersect(part, tiles_area(source->shape, make_rect(column, row, run, 1)));
            struct rows from = rows_at(canvas, tile, piece.x, piece.y);
            copy_rows(to + (size_t)(piece.y - part.y) * stride + (size_t)(piece.x - part.x) * pixel,
                      stride, from.first, from.stride, (size_t)piece.width * pixel, piece.height);
        }
    }
}

static bool read_on_device(struct source *source, struct gpu_lane *lane, struct rect part,
                           struct gpu_image *image, struct error *err)
{
    return mirror_read(canvas_mirrored((struct canvas *)source), lane, part, image, err);
}

static void destroy(struct source *source)
{
    struct canvas *canvas = (struct canvas *)source;
    buffer_release(source->profile);
    ground_release(canvas->ground);
    tiles_release(canvas->tiles);
    mirror_release(canvas->mirror);
    free(canvas);
}

static uint64_t stamp_of(const struct source *source, int column, int row)
{
    const struct canvas *canvas = (const struct canvas *)source;
    const struct tile_node *tile = tile_at(canvas, column, row);
    return tile ? tile->stamp : canvas->ground->stamp;
}

static const struct source_class canvas_class = {whole_image, read_part, read_on_device, destroy,
                                                 stamp_of};

/* Takes over `ground`, which is NULL if there was no memory for it, and `tiles`. */
static struct canvas *canvas_new(struct canvas_home *home, struct shape shape,
                                 struct ground *ground, struct tile_node *tiles, struct error *err)
{
    struct canvas *canvas = ground ? malloc(sizeof *canvas) : NULL;
    if (!canvas) {
        ground_release(ground);
        tiles_release(tiles);
        (void)fail_no_memory(err);
        return NULL;
    }
    *canvas = (struct canvas){
        .source = {.class = &canvas_class, .references = 1, .shape = shape, .orientation = 1},
        .home = home,
        .ground = ground,
        .tiles = tiles,
    };
    return canvas;
}

struct canvas *canvas_of_pixel(struct canvas_home *home, struct shape shape, const void *pixel,
                               struct error *err)
{
    struct ground *ground = ground_new(home);
    size_t size = (size_t)pixel_bytes(shape);
    if (ground)
        copy_rows(ground->color_row, size, pixel, 0, size, TILE_SIDE);
    return canvas_new(home, shape, ground, NULL, err);
}

struct canvas *canvas_of_color(struct canvas_home *home, struct shape shape, struct color color,
                               struct error *err)
{
    const float rgba[4] = {color.red, color.green, color.blue, color.alpha};
    uint8_t bytes[4];
    uint16_t words[4];
    for (int i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)lrintf(rgba[i] * UINT8_MAX);
        words[i] = (uint16_t)lrintf(rgba[i] * UINT16_MAX);
    }
    const void *const pixels[] = {[SAMPLE_U8] = bytes, [SAMPLE_U16] = words, [SAMPLE_F32] = rgba};
    return canvas_of_pixel(home, shape, pixels[shape.type], err);
}

struct canvas *canvas_with_tiles(const struct canvas *under, struct tile_node *tiles,
                                 struct error *err)
{
    atomic_fetch_add(&under->ground->references, 1);
    return canvas_new(under->home, under->source.shape, under->ground, tiles, err);
}

static bool rows_equal(struct rows a, struct rows b, size_t row_bytes, int count)
{
    for (size_t y = 0; y < (size_t)count; y++)
        if (memcmp(a.first + y * a.stride, b.first + y * b.stride, row_bytes) != 0)
            return false;
    return true;
}

static bool is_one_color(const struct image *image)
{
    size_t pixel = (size_t)pixel_bytes(image->shape), row = shape_row_bytes(image->shape);
    return memcmp(image->pixels, image->pixels + pixel, row - pixel) == 0 &&
           rows_equal((struct rows){image->pixels, 0}, (struct rows){image->pixels, image->stride},
                      row, image->shape.height);
}

struct canvas *canvas_of_image(struct canvas_home *home, const struct image *image,
                               struct error *err)
{
    struct shape shape = image->shape;
    if (is_one_color(image))
        return canvas_of_pixel(home, shape, image->pixels, err);
    struct canvas *canvas = canvas_new(home, shape, ground_new(home), NULL, err);
    if (!canvas)
        return NULL;
    struct image *own = &canvas->ground->image;
    if (image->buffer->capacity <= shape_bytes(shape) + shape_bytes(shape) / 4 + KIB) {
        buffer_close_memfd(image->buffer); /* Stored images would use up the descriptors. */
        *own = image_retain(image);
    } else if (image_new(own, home->pool, shape, err)) {
        copy_rows(own->pixels, own->stride, image->pixels, image->stride, shape_row_bytes(shape),
                  shape.height);
    } else {
        canvas_release(canvas);
        return NULL;
    }
    return canvas;
}

static struct rows patch_rows(const struct patching *patching, struct rect piece)
{
    return (struct rows){
        image_at(patching->patch, piece.x - patching->part.x, piece.y - patching->part.y),
        patching->patch->stride};
}

static bool patch_changes(const struct patching *patching, int column, int row,
                          const struct tile_node *tile)
{
    const struct canvas *old = patching->old;
    struct rect piece = rect_intersect(patching->part, tile_area(old, column, row));
    return !rows_equal(patch_rows(patching, piece), rows_at(old, tile, piece.x, piece.y),
                       shape_row_bytes(shape_of_part(old->source.shape, piece)), piece.height);
}

static bool patch_tile(void *context, int column, int row, struct tile_node *old,
                       struct tile_node **result)
{
    const struct patching *patching = context;
    if (!patch_changes(patching, column, row, old)) {
        *result = tiles_retain(old);
        return true;
    }
    const struct canvas *canvas = patching->old;
    struct rect area = tile_area(canvas, column, row), piece = rect_intersect(patching->part, area);
    struct shape shape = shape_of_part(canvas->source.shape, area);
    struct tile_node *tile = tile_new(shape_bytes(shape), canvas_stamp(canvas->home));
    if (!tile)
        return false;

    struct image to = {shape, tile->pixels, shape_row_bytes(shape), NULL};
    struct rows before = rows_at(canvas, old, area.x, area.y), patch = patch_rows(patching, piece);
    if (!rect_equal(piece, area))
        copy_rows(to.pixels, to.stride, before.first, before.stride, to.stride, area.height);
    copy_rows(image_at(&to, piece.x - area.x, piece.y - area.y), to.stride, patch.first,
              patch.stride, shape_row_bytes(shape_of_part(shape, piece)), piece.height);

    /* A tile that shows the ground again, as after erasing, need not exist. */
    if (old && rows_equal((struct rows){to.pixels, to.stride},
                          rows_at(canvas, NULL, area.x, area.y), to.stride, area.height)) {
        tiles_release(tile);
        tile = NULL;
    }
    *result = tile;
    return true;
}

/* Whether so little stays that the patch serves better as a new ground, which takes no copy. */
static bool replaces_ground(const struct patching *patching)
{
    if (!rect_equal(patching->part, shape_rect(patching->old->source.shape)))
        return false;
    struct rect tiles = tiles_under(patching->part);
    int same = 0, count = tiles.width * tiles.height;
    for (int i = 0; i < count && same <= count / 8; i++) {
        int column = i % tiles.width, row = i / tiles.width;
        same += !patch_changes(patching, column, row, tile_at(patching->old, column, row));
    }
    return same <= count / 8;
}

struct canvas *canvas_patched(const struct canvas *old, struct rect part, const struct image *patch,
                              struct error *err)
{
    struct shape shape = old->source.shape;
    struct patching patching = {old, part, patch};
    if (replaces_ground(&patching))
        return canvas_of_image(old->home, patch, err);

    struct tile_node *tiles = NULL;
    if (!tiles_replace(old->tiles, shape, tiles_under(part), patch_tile, &patching, &tiles)) {
        (void)fail_no_memory(err);
        return NULL;
    }
    struct rect all = tiles_under(shape_rect(shape));
    bool hides_picture =
        old->ground->image.buffer && tiles && tiles->tile_count == all.width * all.height;
    if (hides_picture)
        return canvas_new(old->home, shape, ground_new(old->home), tiles, err);
    return canvas_with_tiles(old, tiles, err);
}

bool canvas_finish(struct canvas *canvas, struct buffer *profile, const struct canvas *replaced,
                   struct error *err)
{
    canvas->source.profile = buffer_retain(profile);
    canvas->mirror = replaced && shape_equal(replaced->source.shape, canvas->source.shape)
                         ? mirror_retain(replaced->mirror)
                         : mirror_new(&canvas->home->mirrors);
    return canvas->mirror || fail_no_memory(err);
}

struct canvas *canvas_of_source(struct source *source)
{
    return source->class == &canvas_class ? (struct canvas *)source : NULL;
}

bool canvas_shares_all(const struct canvas *a, const struct canvas *b)
{
    return a->ground == b->ground && a->tiles == b->tiles;
}

bool canvas_is_clear(const struct canvas *canvas)
{
    struct shape shape = canvas->source.shape;
    return !canvas->tiles && !canvas->ground->image.buffer && has_alpha(shape.channels) &&
           load_sample(canvas->ground->color_row, shape.channels - 1, shape.type) == 0;
}

size_t canvas_list(const struct canvas *canvas, enum listing listing, int change)
{
    struct ground *ground = canvas->ground;
    bool was_listed = ground->listings[listing] > 0;
    ground->listings[listing] += change;
    size_t bytes = tiles_list(canvas->tiles, listing, change);
    if (was_listed != (ground->listings[listing] > 0))
        bytes += sizeof *ground + (ground->image.buffer ? ground->image.buffer->capacity : 0);
    return bytes;
}

struct canvas *canvas_retain(struct canvas *canvas)
{
    return (struct canvas *)source_retain((struct source *)canvas);
}

void canvas_release(struct canvas *canvas)
{
    source_release((struct source *)canvas);
}
