#include "compute/codecs/heif/picture.h"

#include <math.h>

#include "compute/codecs/heif/matrix.h"
#include "compute/codecs/support.h"

#define MAX_DERIVATIONS 8
/* Tiles overhang their picture, but those of any real one stay below this multiple of it. */
#define MAX_OVERHANG 2
/* What tiles that share their data may claim beyond the file's size. */
#define MAX_SHARED_BYTES (16 * MIB)

static const char *foreign_coding(uint32_t type)
{
    static const struct {
        char type[5];
        const char *name;
    } codings[] = {
        {"av01", "coded as AV1"},         {"avc1", "coded as H.264"},     {"vvc1", "coded as VVC"},
        {"jpeg", "coded as JPEG"},        {"j2k1", "coded as JPEG 2000"}, {"unci", "uncompressed"},
        {"iovl", "an overlay of others"},
    };
    for (int i = 0; i < COUNT_OF(codings); i++)
        if (type == FOURCC(codings[i].type))
            return codings[i].name;
    return NULL;
}

/* A tone map derives an HDR picture from an ordinary one, which is the one to show. */
static const struct heif_item *first_page(const struct heif_container *container)
{
    const struct heif_item *primary = container->primary;
    const struct heif_item *base = heif_input(container, primary, 0);
    return primary->type == FOURCC("tmap") && base ? base : primary;
}

static bool is_later_page(const struct heif_container *container, const struct heif_item *item)
{
    bool is_picture = item->type == FOURCC("hvc1") || item->type == FOURCC("grid") ||
                      item->type == FOURCC("iden") || foreign_coding(item->type);
    return is_picture && !item->is_hidden && !item->is_subordinate && item != first_page(container);
}

int heif_page_count(const struct heif_container *container)
{
    int count = 1;
    for (int i = 0; i < container->item_count; i++)
        count += is_later_page(container, &container->items[i]);
    return count;
}

static const struct heif_item *find_page(const struct heif_container *container, int page)
{
    for (int i = 0; page && i < container->item_count; i++)
        if (is_later_page(container, &container->items[i]) && --page == 0)
            return &container->items[i];
    return first_page(container);
}

static void mirror(struct heif_orientation *orientation, bool left_to_right)
{
    if (left_to_right != orientation->is_transposed)
        orientation->from_right ^= true;
    else
        orientation->from_bottom ^= true;
}

static void turn_left(struct heif_orientation *orientation)
{
    orientation->is_transposed ^= true;
    mirror(orientation, false);
}

static double take_fraction(struct box_reader *reader)
{
    double numerator = (int32_t)box_take(reader, 4);
    return numerator / box_take(reader, 4);
}

/* `offset` is from the middle of the range to the middle of the part. */
static bool cut_axis(i32 *start, i32 *length, double part, double offset, bool from_end)
{
    double first = fmax(floor(offset + (*length - part) / 2), 0);
    double kept = fmin(round(part), *length - first);
    if (!isfinite(part + offset) || kept < 1)
        return false;
    *start += (i32)(from_end ? *length - first - kept : first);
    *length = (i32)kept;
    return true;
}

/* The aperture is given in the picture as it is turned so far. */
static bool apply_aperture(struct bytes body, struct heif_orientation orientation,
                           struct rect *crop, struct error *err)
{
    struct box_reader reader = {body};
    double fields[4]; /* The width and height, then the offsets across and down. */
    for (int i = 0; i < 4; i++)
        fields[i] = take_fraction(&reader);
    int x = orientation.is_transposed, y = !x;
    return (cut_axis(&crop->x, &crop->width, fields[x], fields[2 + x], orientation.from_right) &&
            cut_axis(&crop->y, &crop->height, fields[y], fields[2 + y], orientation.from_bottom)) ||
           fail_damaged(err, "HEIF", "its crop lies outside the picture");
}

/* A picture may have a profile beside its numbers, which then give only the matrix. */
static void apply_color(struct bytes body, struct heif_layer *layer)
{
    struct box_reader reader = {body};
    uint32_t kind = box_take(&reader, 4);
    if (kind == FOURCC("prof") || kind == FOURCC("rICC")) {
        layer->profile = reader.rest;
    } else if (kind == FOURCC("nclx") && reader.rest.size >= 7) {
        layer->color.primaries = (int)box_take(&reader, 2);
        layer->color.transfer = (int)box_take(&reader, 2);
        layer->color.matrix = (int)box_take(&reader, 2);
        layer->color.is_full_range = box_take(&reader, 1) >> 7;
    }
}

/* On top of what the item derives from. */
static bool apply_properties(const struct heif_container *container, const struct heif_item *item,
                             struct heif_layer *layer, struct error *err)
{
    struct box property;
    for (int i = 0; heif_item_property(container, item, i, &property); i++) {
        uint8_t first_byte = property.body.size ? property.body.data[0] : 0;
        if (property.type == FOURCC("colr"))
            apply_color(property.body, layer);
        else if (property.type == FOURCC("imir"))
            mirror(&layer->orientation, first_byte & 1);
        else if (property.type == FOURCC("irot"))
            for (int turns = first_byte & 3; turns; turns--)
                turn_left(&layer->orientation);
        else if (property.type == FOURCC("clap") &&
                 !apply_aperture(property.body, layer->orientation, &layer->grid.crop, err))
            return false;
    }
    return true;
}

static bool check_coding(const struct heif_item *item, struct error *err)
{
    if (!item)
        return fail_damaged(err, "HEIF", "a picture is made of an item that is missing");
    const char *foreign = foreign_coding(item->type);
    return item->type == FOURCC("hvc1") ||
           fail(err, ERR_UNSUPPORTED_FORMAT,
                "the HEIF picture is %s; rasterd reads those coded as HEVC, whole or in a grid",
                foreign ? foreign : "of an unknown kind");
}

/* Reads the item that is tile `index`, after those before it. `body` is the last one's hvcC. */
static bool read_tile(struct heif_container *container, const struct heif_item *item, int index,
                      struct heif_layer *layer, struct bytes *body, struct error *err)
{
    struct heif_tile *tile = &layer->tiles[index];
    if (!check_coding(item, err) || !heif_item_data(container, item, &tile->units, err))
        return false;
    struct bytes own = heif_find_property(container, item, FOURCC("hvcC"));
    layer->coded_bytes += own.size + tile->units.size;
    if (layer->coded_bytes > container->file.size + MAX_SHARED_BYTES)
        return fail_damaged(err, "HEIF", "its tiles claim more data than the file has");
    if (index && bytes_equal(own, *body)) {
        tile->config = tile[-1].config;
        return true;
    }
    struct hevc_config *config = arena_alloc(&container->arena, sizeof *config);
    if (!config)
        return fail_no_memory(err);
    tile->config = config;
    *body = own;
    return hevc_read_config(own, config, err) &&
           hevc_check_alike(&layer->tiles->config->sequence, &config->sequence, err);
}

/* Makes the layer that one item, with room for `tiles` in all. */
static bool read_coded(struct heif_container *container, const struct heif_item *item, int tiles,
                       struct heif_layer *layer, struct bytes *config, struct error *err)
{
    layer->tiles = arena_alloc(&container->arena, (size_t)tiles * sizeof *layer->tiles);
    if (!layer->tiles)
        return fail_no_memory(err);
    if (!read_tile(container, item, 0, layer, config, err))
        return false;
    const struct hevc_sequence *sequence = &layer->tiles->config->sequence;
    struct rect window = sequence->window;
    /* A window's sides are whole chroma samples, so an odd size is told only by the item. */
    struct box_reader size = {box_skip(heif_find_property(container, item, FOURCC("ispe")), 4)};
    uint32_t width = box_take(&size, 4), height = box_take(&size, 4);
    if (width && height && width <= (uint32_t)window.width && height <= (uint32_t)window.height)
        window = make_rect(window.x, window.y, (i32)width, (i32)height);
    layer->grid = (struct heif_grid){sequence->format, window, 1, 1,
                                     make_rect(0, 0, window.width, window.height)};
    layer->color = sequence->color;
    return apply_properties(container, item, layer, err);
}

static bool read_grid(struct heif_container *container, const struct heif_item *item,
                      struct heif_layer *layer, struct error *err)
{
    struct box_reader reader = {0};
    if (!heif_item_data(container, item, &reader.rest, err))
        return false;
    int side_bytes = box_take(&reader, 2) & 1 ? 4 : 2;
    int rows = (int)box_take(&reader, 1) + 1, columns = (int)box_take(&reader, 1) + 1;
    uint32_t width = box_take(&reader, side_bytes), height = box_take(&reader, side_bytes);
    if (reader.overran || rows * columns != heif_input_count(container, item))
        return fail_damaged(err, "HEIF", "its grid has the wrong number of tiles");
    struct bytes config = {0};
    if (!read_coded(container, heif_input(container, item, 0), rows * columns, layer, &config, err))
        return false;
    for (int i = 1; i < rows * columns; i++)
        if (!read_tile(container, heif_input(container, item, i), i, layer, &config, err))
            return false;

    /* Some writers repeat the picture's turn on its tiles, where it means nothing. */
    layer->orientation = (struct heif_orientation){0};
    struct heif_grid *grid = &layer->grid;
    struct rect tile = grid->crop;
    if (!width || !height || width > (uint32_t)(columns * tile.width) ||
        height > (uint32_t)(rows * tile.height))
        return fail_damaged(err, "HEIF", "its tiles do not cover the picture");
    grid->window =
        make_rect(grid->window.x + tile.x, grid->window.y + tile.y, tile.width, tile.height);
    grid->columns = columns;
    grid->rows = rows;
    grid->crop = make_rect(0, 0, (i32)width, (i32)height);
    return apply_properties(container, item, layer, err);
}

static bool read_layer(struct heif_container *container, const struct heif_item *item,
                       int64_t max_pixels, struct heif_layer *layer, struct error *err)
{
    /* An identity item only adds properties to another. */
    const struct heif_item *identities[MAX_DERIVATIONS];
    int count = 0;
    for (; item && item->type == FOURCC("iden"); item = heif_input(container, item, 0)) {
        if (count == MAX_DERIVATIONS)
            return fail_damaged(err, "HEIF", "a picture derives from itself, or from too many");
        identities[count++] = item;
    }
    bool ok = item && item->type == FOURCC("grid")
                  ? read_grid(container, item, layer, err)
                  : read_coded(container, item, 1, layer, &(struct bytes){0}, err);
    while (ok && count)
        ok = apply_properties(container, identities[--count], layer, err);
    struct rect crop = layer->grid.crop;
    return ok && check_image_size("the image", crop.width, crop.height, max_pixels, err) &&
           (heif_coded_pixels(&layer->grid) <= MAX_OVERHANG * (double)max_pixels ||
            fail(err, ERR_TOO_LARGE,
                 "the HEIF picture's tiles have %.0f pixels, which is more than %d times the limit "
                 "of %.0f (setting: max-pixels)",
                 heif_coded_pixels(&layer->grid), MAX_OVERHANG, (double)max_pixels));
}

/* Depth maps, mattes and gain maps are auxiliary too. */
static const struct heif_item *find_alpha(const struct heif_container *container,
                                          const struct heif_item *picture)
{
    size_t position = 0;
    for (const struct heif_item *item;
         (item = heif_next_referrer(container, FOURCC("auxl"), picture, &position));) {
        struct box_reader reader = {
            box_skip(heif_find_property(container, item, FOURCC("auxC")), 4)};
        /* A text of any length would be searched for its end once for each reference. */
        reader.rest.size = min_size(reader.rest.size, 64);
        struct bytes kind = box_take_text(&reader);
        if (bytes_equal(kind, LITERAL("urn:mpeg:hevc:2015:auxid:1")) ||
            bytes_equal(kind, LITERAL("urn:mpeg:mpegB:cicp:systems:auxiliary:alpha")))
            return item;
    }
    return NULL;
}

static bool read_alpha(struct heif_container *container, const struct heif_item *item,
                       int64_t max_pixels, struct heif_picture *picture, struct error *err)
{
    struct heif_grid *grid = &picture->alpha.grid;
    if (!read_layer(container, item, max_pixels, &picture->alpha, err))
        return false;
    picture->shape.channels++;
    picture->is_premultiplied = heif_next_referrer(container, FOURCC("prem"), item, &(size_t){0});
    /* Alpha is the luma over its whole range, whatever the stream says. */
    struct hevc_format luma = grid->format;
    luma.chroma = HEVC_GREY;
    return heif_matrix((struct hevc_color){.is_full_range = true}, &luma, picture->shape.type,
                       &grid->matrix, err);
}

bool heif_picture_open(struct heif_container *container, int page, int64_t max_pixels,
                       struct heif_picture *picture, struct error *err)
{
    *picture = (struct heif_picture){find_page(container, page)};
    if (!read_layer(container, picture->item, max_pixels, &picture->color, err))
        return false;
    struct heif_grid *grid = &picture->color.grid;
    picture->shape = heif_grid_shape(grid);
    const struct heif_item *alpha = find_alpha(container, picture->item);
    return heif_matrix(picture->color.color, &grid->format, picture->shape.type, &grid->matrix,
                       err) &&
           (!alpha || read_alpha(container, alpha, max_pixels, picture, err));
}
