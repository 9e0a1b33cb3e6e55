/*
 * Where a HEIF picture's pixels come from. A worker finds this out, and hands it to the daemon with
 * the header for a device's decoder, so it holds no pointers.
 */
#pragma once

#include "compute/base/bytes.h"
#include "kernels/maths/ycbcr.h"

enum hevc_chroma { HEVC_GREY, HEVC_420, HEVC_422, HEVC_444 };

enum hevc_unit_type {
    HEVC_FIRST_INTRA = 16,
    HEVC_IDR_WITH_LEADING = 19,
    HEVC_IDR = 20,
    HEVC_VPS = 32, /* The types below it are slices. */
    HEVC_SPS = 33,
    HEVC_PPS = 34,
};

/* What a decoder must be set up for. */
struct hevc_format {
    i32 width, height; /* As coded. */
    i32 chroma;        /* enum hevc_chroma */
    i32 luma_bits, chroma_bits;
    i32 min_block_log2, max_block_log2;
};

/* A grid of frames, each of which is a tile; a picture that has no grid has one. */
struct heif_grid {
    struct hevc_format format;
    struct rect window; /* The part of each frame that is its tile. */
    i32 columns, rows;
    struct rect crop; /* The part of the grid that is the picture. */
    struct ycbcr_matrix matrix;
};

struct heif_extent {
    u32 offset, size; /* In the file. */
};

/* What image_header.tiles holds, if all tiles share their parameter sets. */
struct heif_layout {
    struct heif_grid grid;
    struct heif_extent parameter_sets[3]; /* The VPS, the SPS and the PPS. */
    i32 length_bytes;                     /* Of the field before each NAL unit of a tile. */
    struct heif_extent tiles[];           /* Row by row. */
};

static inline int heif_tile_count(const struct heif_grid *grid)
{
    return grid->columns * grid->rows;
}

static inline double heif_coded_pixels(const struct heif_grid *grid)
{
    return (double)heif_tile_count(grid) * grid->format.width * grid->format.height;
}

/* Of the picture, without any alpha. */
static inline struct shape heif_grid_shape(const struct heif_grid *grid)
{
    bool is_grey = grid->format.chroma == HEVC_GREY;
    bool is_deep = grid->format.luma_bits > 8 || (!is_grey && grid->format.chroma_bits > 8);
    return (struct shape){grid->crop.width, grid->crop.height, is_grey ? 1 : 3,
                          is_deep ? SAMPLE_U16 : SAMPLE_U8};
}

/* The pixels of the picture that a tile holds, which may be none, and where they lie in its frame.
 */
struct heif_placement {
    struct rect rect;
    i32 x, y;
};

static inline struct heif_placement heif_place_tile(const struct heif_grid *grid, int tile)
{
    struct rect window = grid->window, crop = grid->crop;
    int left = tile % grid->columns * window.width - crop.x;
    int top = tile / grid->columns * window.height - crop.y;
    struct rect rect = rect_intersect(make_rect(left, top, window.width, window.height),
                                      make_rect(0, 0, crop.width, crop.height));
    return (struct heif_placement){rect, window.x + rect.x - left, window.y + rect.y - top};
}

/* Takes the first NAL unit off `units`. False if no whole one is left. */
static inline bool hevc_take_unit(struct bytes *units, int length_bytes, struct bytes *unit)
{
    if (units->size < (size_t)length_bytes)
        return false;
    size_t size = 0;
    for (int i = 0; i < length_bytes; i++)
        size = size << 8 | units->data[i];
    if (size < 2 || !bytes_hold(*units, (size_t)length_bytes, size))
        return false;
    *unit = (struct bytes){units->data + length_bytes, size};
    *units = bytes_from(*units, (size_t)length_bytes + size);
    return true;
}

static inline int hevc_unit_type(struct bytes unit)
{
    return unit.data[0] >> 1 & 63;
}

/* The slices and parameter sets of the base layer. Other layers hold a second view or more bits. */
static inline bool hevc_is_needed(struct bytes unit)
{
    return hevc_unit_type(unit) <= HEVC_PPS && (load_be16(unit.data) >> 3 & 63) == 0;
}

static inline bool hevc_begins_frame(struct bytes unit)
{
    return hevc_unit_type(unit) < HEVC_VPS && unit.size > 2 && unit.data[2] >> 7;
}
