#include "compute/executors/gpu/heif/stream.h"

/* What every card since Turing takes. */
#define MIN_FRAME_SIDE 144
#define MAX_FRAME_SIDE 8192
#define MAX_GRID_SIDE 256
/* NVDEC decodes every tile, where the CPU leaves out those that a crop hides. */
#define MAX_CODED_SHARE 4
#define START_CODE LITERAL("\0\0\0\1")

static bool is_between(int value, int low, int high)
{
    return value >= low && value <= high;
}

static bool lies_within(struct rect rect, int width, int height)
{
    return is_between(rect.width, 1, width) && is_between(rect.x, 0, width - rect.width) &&
           is_between(rect.height, 1, height) && is_between(rect.y, 0, height - rect.height);
}

static bool takes_format(const struct hevc_format *format)
{
    return format->chroma == HEVC_420 && format->chroma_bits == format->luma_bits &&
           (format->luma_bits == 8 || format->luma_bits == 10) &&
           is_between(format->width, MIN_FRAME_SIDE, MAX_FRAME_SIDE) &&
           is_between(format->height, MIN_FRAME_SIDE, MAX_FRAME_SIDE) &&
           is_between(format->max_block_log2, 4, 6) &&
           is_between(format->min_block_log2, 3, format->max_block_log2) &&
           (format->width | format->height) % (1 << format->min_block_log2) == 0;
}

static bool grid_makes(const struct heif_grid *grid, struct shape shape)
{
    const struct hevc_format *format = &grid->format;
    return takes_format(format) && shape_equal(heif_grid_shape(grid), shape) &&
           lies_within(grid->window, format->width, format->height) &&
           is_between(grid->columns, 1, MAX_GRID_SIDE) &&
           is_between(grid->rows, 1, MAX_GRID_SIDE) &&
           lies_within(grid->crop, grid->columns * grid->window.width,
                       grid->rows * grid->window.height) &&
           heif_coded_pixels(grid) <= MAX_CODED_SHARE * (double)shape.width * shape.height;
}

/* False if one is not in the file. */
static bool add_extents(struct bytes file, const struct heif_extent *extents, int count,
                        size_t *total)
{
    for (int i = 0; i < count; i++) {
        if (extents[i].size < 2 || !bytes_hold(file, extents[i].offset, extents[i].size))
            return false;
        *total += extents[i].size;
    }
    return true;
}

const struct heif_layout *heif_checked_layout(struct bytes file, const struct image_header *header)
{
    struct bytes bytes = buffer_bytes(header->tiles);
    const struct heif_layout *layout = (const struct heif_layout *)bytes.data;
    if (bytes.size < sizeof *layout || !grid_makes(&layout->grid, header->shape))
        return NULL;
    int tiles = heif_tile_count(&layout->grid);
    size_t total = 0;
    bool ok = bytes.size == sizeof *layout + (size_t)tiles * sizeof *layout->tiles &&
              (size_t)layout->length_bytes == START_CODE.size &&
              add_extents(file, layout->parameter_sets, COUNT_OF(layout->parameter_sets), &total) &&
              add_extents(file, layout->tiles, tiles, &total) && total <= file.size;
    return ok ? layout : NULL;
}

/* In a tile, a start code takes the place of each unit's length. */
size_t heif_stream_bytes(const struct heif_layout *layout)
{
    size_t size = 0;
    for (int i = 0; i < COUNT_OF(layout->parameter_sets); i++)
        size += START_CODE.size + layout->parameter_sets[i].size;
    for (int i = 0; i < heif_tile_count(&layout->grid); i++)
        size += layout->tiles[i].size;
    return size;
}

static struct bytes bytes_of(struct bytes file, struct heif_extent extent)
{
    return (struct bytes){file.data + extent.offset, extent.size};
}

/* A start code inside a unit would give the driver a further unit, which nobody has checked. */
static bool append_unit(struct buffer *stream, struct bytes unit)
{
    if (memmem(unit.data, unit.size, "\0\0\1", 3))
        return false;
    store_bytes(store_bytes(stream->data + stream->size, START_CODE), unit);
    stream->size += START_CODE.size + unit.size;
    return true;
}

static bool append_tile(struct buffer *stream, struct bytes units, int length_bytes)
{
    int slices = 0;
    for (struct bytes unit; hevc_take_unit(&units, length_bytes, &unit);) {
        if (!hevc_is_needed(unit))
            continue;
        int type = hevc_unit_type(unit);
        if ((type != HEVC_IDR && type != HEVC_IDR_WITH_LEADING) ||
            hevc_begins_frame(unit) != (slices == 0) || !append_unit(stream, unit))
            return false;
        slices++;
    }
    return slices && !units.size;
}

struct buffer *heif_stream_new(struct bytes file, const struct heif_layout *layout,
                               struct buffer_pool *pool, struct error *err)
{
    struct buffer *stream = buffer_new(pool, heif_stream_bytes(layout), err);
    if (!stream)
        return NULL;
    stream->size = 0;
    bool ok = true;
    for (int i = 0; ok && i < COUNT_OF(layout->parameter_sets); i++) {
        struct bytes unit = bytes_of(file, layout->parameter_sets[i]);
        ok = hevc_unit_type(unit) == HEVC_VPS + i && append_unit(stream, unit);
    }
    for (int i = 0; ok && i < heif_tile_count(&layout->grid); i++)
        ok = append_tile(stream, bytes_of(file, layout->tiles[i]), layout->length_bytes);
    if (ok)
        return stream;
    buffer_release(stream);
    set_error(err, ERR_DAMAGED_IMAGE, "the HEIF picture's tiles are not plain IDR pictures");
    return NULL;
}
