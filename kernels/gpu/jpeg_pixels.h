/*
 * From a JPEG's planes to its pixels. Halved chroma weighs 3 to 1 along each axis, with roundings
 * that alternate as libjpeg's do. Cb and Cr go through that together, as the halves of a word.
 */
#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/jpeg_decode.h"

#define IN_BOTH_HALVES 0x10001u
/* A group's pixels. */
#define RGB_TILE_ROWS (JPEG_PIXELS_ROWS * GPU_GROUP_HEIGHT)
#define RGB_TILE_ROW_BYTES (3 * 8 * GPU_GROUP_WIDTH)
#define RGB_TILE_VECTORS (RGB_TILE_ROWS * RGB_TILE_ROW_BYTES / 16)

struct planar_picture {
    GLOBAL const u8 *planes;
    struct jpeg_grid grid;
    struct shape shape;
    i32 across, down;  /* The pixels to each sample of chroma. */
    bool interpolates; /* Or else it repeats those samples. */
};

/* libjpeg repeats chroma that is reduced more than twice, or has few samples to a block or row. */
K_FN struct planar_picture planar_picture_of(GLOBAL const u8 *planes, struct jpeg_pixels_args args,
                                             struct shape shape)
{
    struct jpeg_grid grid = args.grid;
    bool is_whole = jpeg_block_side(grid, 1, args.eighths) > args.eighths;
    i32 across = is_whole ? 1 : grid.across, down = is_whole ? 1 : grid.down;
    bool interpolates =
        max_int(across, down) == 2 && args.eighths > 1 && (across == 1 || shape.width > 4);
    struct planar_picture picture = {
        planes + 64 * (u64)args.first_block, grid, shape, across, down, interpolates};
    return picture;
}

K_FN GLOBAL const u8 *plane_row(struct planar_picture picture, i32 component, i32 y)
{
    return picture.planes + jpeg_row_offset(jpeg_plane_of(picture.grid, component), y);
}

K_FN u32 chroma_at(struct planar_picture picture, i32 x, i32 y)
{
    return plane_row(picture, 1, y)[x] | (u32)plane_row(picture, 2, y)[x] << 16;
}

/* Four columns from `x` on, which is a multiple of four. Those after `last` repeat it. */
K_FN void read_four_columns(struct planar_picture picture, i32 x, i32 y, i32 last, u32 *columns)
{
    u32 cb = *(GLOBAL const u32 *)(plane_row(picture, 1, y) + x);
    u32 cr = *(GLOBAL const u32 *)(plane_row(picture, 2, y) + x);
    UNROLL
    for (i32 i = 0; i < 4; i++)
        columns[i] = pick_bytes(cb, cr, 0x400 + 0x101 * (u32)min_int(i, last - x)) & 0xff00ff;
}

/* The six halved columns around the eight pixels from `x` on. */
K_FN void read_halved_columns(struct planar_picture picture, i32 x, i32 y, u32 *columns)
{
    i32 first = x >> 1, last = (picture.shape.width - 1) >> 1;
    columns[0] = chroma_at(picture, max_int(first - 1, 0), y);
    read_four_columns(picture, first, y, last, columns + 1);
    columns[5] = chroma_at(picture, min_int(first + 4, last), y);
}

/* `chroma` becomes 256 times the eight pixels', with fractions. */
K_FN void widen_columns(const u32 *near, const u32 *far, i32 down, u32 *chroma)
{
    u32 columns[6];
    UNROLL
    for (i32 i = 0; i < 6; i++)
        columns[i] = 3 * near[i] + far[i];
    UNROLL
    for (u32 i = 0; i < 8; i++) {
        u32 rounding = down == 2 ? 8 - i % 2 : 4 + 4 * (i % 2);
        chroma[i] = 48 * columns[1 + i / 2] + 16 * columns[i / 2 + i % 2 * 2] +
                    16 * rounding * IN_BOTH_HALVES;
    }
}

/* Likewise, for chroma that is reduced along one axis. */
K_FN void read_chroma(struct planar_picture picture, i32 x, i32 y, u32 *chroma)
{
    u32 near[8], far[8];
    if (!picture.interpolates) {
        UNROLL
        for (i32 i = 0; i < 8; i++)
            chroma[i] = chroma_at(picture, (x + i) / picture.across, y / picture.down) << 8;
    } else if (picture.across == 2) {
        read_halved_columns(picture, x, y, near);
        widen_columns(near, near, 1, chroma);
    } else {
        i32 far_y = jpeg_far_sample(y, picture.shape.height);
        UNROLL
        for (i32 i = 0; i < 8; i += 4) {
            read_four_columns(picture, x + i, y >> 1, x + i + 3, near + i);
            read_four_columns(picture, x + i, far_y, x + i + 3, far + i);
        }
        UNROLL
        for (i32 i = 0; i < 8; i++)
            chroma[i] = 64 * (3 * near[i] + far[i] + (u32)(1 + y % 2) * IN_BOTH_HALVES);
    }
}

K_FN u64 read_luma(struct planar_picture picture, i32 x, i32 y)
{
    return *(GLOBAL const u64 *)(plane_row(picture, 0, y) + x);
}

K_FN void store_colors(SHARED u64 *out, struct planar_picture picture, i32 x, i32 y,
                       const u32 *chroma)
{
    u64 luma = read_luma(picture, x, y);
    i32 samples[24];
    UNROLL
    for (i32 i = 0; i < 8; i++)
        jpeg_to_rgb((i32)byte_of((u32)(luma >> (i / 4 * 32)), i % 4), (i32)byte_of(chroma[i], 1),
                    (i32)byte_of(chroma[i], 3), samples + 3 * i);
    UNROLL
    for (i32 i = 0; i < 3; i++)
        out[i] = clamp_to_bytes(samples + 8 * i);
}

/* The thread's rows share the rows of chroma. Planes have whole blocks, so all can be read. */
K_FN void convert_420(SHARED u64 *out, struct planar_picture picture, i32 x, i32 top)
{
    i32 last = (picture.shape.height - 1) >> 1;
    u32 rows[JPEG_PIXELS_ROWS / 2 + 2][6], chroma[8];
    UNROLL
    for (i32 i = 0; i < JPEG_PIXELS_ROWS / 2 + 2; i++)
        read_halved_columns(picture, x, clamp_int((top >> 1) - 1 + i, 0, last), rows[i]);
    UNROLL
    for (i32 i = 0; i < JPEG_PIXELS_ROWS; i++) {
        widen_columns(rows[1 + i / 2], rows[i / 2 + i % 2 * 2], 2, chroma);
        store_colors(out + i * RGB_TILE_ROW_BYTES / 8, picture, x, top + i, chroma);
    }
}

K_FN void convert_444(SHARED u64 *out, struct planar_picture picture, i32 x, i32 top)
{
    UNROLL
    for (i32 i = 0; i < JPEG_PIXELS_ROWS; i++) {
        u32 chroma[8];
        read_four_columns(picture, x, top + i, x + 3, chroma);
        read_four_columns(picture, x + 4, top + i, x + 7, chroma + 4);
        UNROLL
        for (i32 j = 0; j < 8; j++)
            chroma[j] <<= 8;
        store_colors(out + i * RGB_TILE_ROW_BYTES / 8, picture, x, top + i, chroma);
    }
}

/* Colour goes to the tile, and grey straight to the picture. */
K_STAGE void jpeg_stage_pixels(SHARED u64 *tile, struct view dst, struct planar_picture picture,
                               i32 x, i32 top)
{
    if (x >= picture.shape.width || top >= picture.shape.height)
        return;
    SHARED u64 *out =
        tile + (top % RGB_TILE_ROWS * RGB_TILE_ROW_BYTES + 3 * x % RGB_TILE_ROW_BYTES) / 8;
    bool is_grey = !has_color(picture.shape.channels);
    if (!is_grey && picture.across == picture.down) {
        if (picture.across == 2)
            convert_420(out, picture, x, top);
        else
            convert_444(out, picture, x, top);
        return;
    }
    for (i32 y = top; y < min_int(top + JPEG_PIXELS_ROWS, picture.shape.height); y++) {
        u32 chroma[8];
        if (is_grey) {
            *(GLOBAL u64 *)(dst.pixels + (i64)y * dst.at.stride + x) = read_luma(picture, x, y);
        } else {
            read_chroma(picture, x, y, chroma);
            store_colors(out + (y - top) * RGB_TILE_ROW_BYTES / 8, picture, x, y, chroma);
        }
    }
}

K_FN void store_rgb_tile(struct view dst, SHARED const uint4 *tile)
{
    UNROLL
    for (u32 first = 0; first < RGB_TILE_VECTORS; first += GPU_GROUP_SIZE) {
        u32 at = first + (u32)group_thread();
        i32 y = group_y() * RGB_TILE_ROWS + (i32)(16 * at / RGB_TILE_ROW_BYTES);
        i32 byte = group_x() * RGB_TILE_ROW_BYTES + (i32)(16 * at % RGB_TILE_ROW_BYTES);
        if (y < dst.at.shape.height && byte < 3 * dst.at.shape.width)
            *(GLOBAL uint4 *)(dst.pixels + (i64)y * dst.at.stride + byte) = tile[at];
    }
}

/*
 * One picture, whose planes are in src0. If each thread stored its own 24 bytes, no store would
 * fill a line, and the kernel would take three fifths longer.
 */
K_ENTRY void k_jpeg_pixels(TASK_PARAMETERS, struct jpeg_pixels_args args)
{
    SHARED_ARRAY uint4 tile[RGB_TILE_VECTORS];
    struct view dst = TASK.dst;
    struct planar_picture picture = planar_picture_of(src0, args, dst.at.shape);
    jpeg_stage_pixels((SHARED u64 *)tile, dst, picture, 8 * thread_x(),
                      JPEG_PIXELS_ROWS * thread_y());
    group_barrier();
    if (has_color(picture.shape.channels))
        store_rgb_tile(dst, tile);
}
