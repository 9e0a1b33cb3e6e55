#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/resample_alpha.h"

/* Rows that a thread loads before it uses any, so that it waits for memory once. */
#define ALPHA_LOADS 4

K_FN uint2 load_pair(GLOBAL const u8 *from, i32 channels)
{
    if (channels == 4)
        return *(GLOBAL const uint2 *)from;
    uint2 words;
    words.x = *(GLOBAL const u32 *)from;
    words.y = words.x >> 16;
    return words;
}

K_FN struct pixel premultiply_bytes(u32 word, i32 channels)
{
    bool is_grey = channels == 2;
    return premultiply(make_pixel(unit_of_byte(word, 0), unit_of_byte(word, is_grey ? 0 : 1),
                                  unit_of_byte(word, is_grey ? 0 : 2),
                                  unit_of_byte(word, channels - 1)));
}

/* A tile between the passes, whose first column is the image's column `origin`. */
struct alpha_tile {
    struct rect rect;
    SHARED float4 *mid;
    i32 origin, pitch;
    bool slides;
};

/* A resize reads every second or fourth column. Shuffled in eights, those lie in different banks.
 */
K_FN SHARED float4 *alpha_tile_at(struct alpha_tile tile, i32 column, i32 row)
{
    return tile.mid + (row * tile.pitch + (tile.slides ? column : column ^ (column >> 3 & 7)));
}

K_FN void alpha_tile_store(struct alpha_tile tile, i32 column, i32 row, struct pixel pixel)
{
    float4 vector;
    vector.x = pixel.r;
    vector.y = pixel.g;
    vector.z = pixel.b;
    vector.w = pixel.a;
    *alpha_tile_at(tile, column, row) = vector;
}

/* The first pass, for two columns in RESAMPLE_TILE_ROWS rows, which share their inputs. */
K_FN void alpha_down(const struct task *task, struct taps down, struct alpha_tile tile, i32 column,
                     i32 top)
{
    struct view src = task->src[0];
    GLOBAL const float *weights[RESAMPLE_TILE_ROWS];
    i32 firsts[RESAMPLE_TILE_ROWS];
    struct pixel left[RESAMPLE_TILE_ROWS], right[RESAMPLE_TILE_ROWS];
    UNROLL
    for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++) {
        i32 y = tile.rect.y + min_int(top + j, tile.rect.height - 1);
        weights[j] = taps_float(task->table, down, y);
        firsts[j] = taps_first(task->table, down, y);
        left[j] = right[j] = make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
    }
    i32 channels = src.at.shape.channels, last = firsts[RESAMPLE_TILE_ROWS - 1] + down.count - 1;
    for (i32 row = firsts[0]; row <= last; row += ALPHA_LOADS) {
        uint2 pairs[ALPHA_LOADS];
        UNROLL
        for (i32 i = 0; i < ALPHA_LOADS; i++) {
            i32 y = min_int(row + i, last);
            y = tile.slides ? mirror(y, src.at.shape.height) : y;
            pairs[i] = load_pair(view_at(src, tile.origin + column, y), channels);
        }
        UNROLL
        for (i32 i = 0; i < ALPHA_LOADS; i++) {
            struct pixel a = premultiply_bytes(pairs[i].x, channels);
            struct pixel b = premultiply_bytes(pairs[i].y, channels);
            UNROLL
            for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++) {
                i32 t = row + i - firsts[j];
                float weight = (u32)t < (u32)down.count ? weights[j][t] : 0.0f;
                left[j] = pixel_add_weighted(left[j], weight, a);
                right[j] = pixel_add_weighted(right[j], weight, b);
            }
        }
    }
    UNROLL
    for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++) {
        alpha_tile_store(tile, column, top + j, left[j]);
        alpha_tile_store(tile, column + 1, top + j, right[j]);
    }
}

K_FN void store_unpremultiplied(struct view dst, i32 x, i32 y, struct pixel sum)
{
    struct pixel pixel = unpremultiply(sum, SAMPLE_U8);
    u32 high = (u32)(unit_to_level(pixel.b, SAMPLE_U8) | unit_to_level(pixel.a, SAMPLE_U8) << 8);
    u32 low = (u32)(unit_to_level(pixel.r, SAMPLE_U8) | unit_to_level(pixel.g, SAMPLE_U8) << 8);
    if (dst.at.shape.channels == 4)
        *(GLOBAL u32 *)view_at(dst, x, y) = low | high << 16;
    else /* Blue is the grey too. */
        *(GLOBAL u16 *)view_at(dst, x, y) = (u16)high;
}

/* The second pass, for pixel x in RESAMPLE_TILE_ROWS rows. */
K_FN void alpha_across(const struct task *task, struct taps across, struct alpha_tile tile, i32 x,
                       i32 top)
{
    GLOBAL const float *weights = taps_float(task->table, across, x);
    i32 first = taps_first(task->table, across, x), width = task->src[0].at.shape.width;
    struct pixel sums[RESAMPLE_TILE_ROWS];
    UNROLL
    for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
        sums[j] = make_pixel(0.0f, 0.0f, 0.0f, 0.0f);
    for (i32 t = 0; t < across.count; t++) {
        i32 column = (tile.slides ? mirror(first + t, width) : first + t) - tile.origin;
        UNROLL
        for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++) {
            float4 in = *alpha_tile_at(tile, column, top + j);
            sums[j] = pixel_add_weighted(sums[j], weights[t], make_pixel(in.x, in.y, in.z, in.w));
        }
    }
    UNROLL
    for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
        if (top + j < tile.rect.height)
            store_unpremultiplied(task->dst, x, tile.rect.y + top + j, sums[j]);
}

K_FN void alpha_group(struct task task, const struct resample_alpha_args *args, SHARED float4 *mid)
{
    struct rect rect = group_tile(task.rect, args->tile_width, args->tile_height);
    struct alpha_tile tile = {rect, mid, 0, ALPHA_TILE_PIXELS / args->tile_height,
                              args->across.sliding != 0};
    i32 bands = 0, pairs = 0;
    if (!rect_is_empty(rect)) {
        struct rect inputs = taps_needs(&task, rect, args->across, args->down);
        tile.origin = inputs.x - ((inputs.x - task.src[0].at.x) & 1);
        pairs = (inputs.x + inputs.width - tile.origin + 1) >> 1;
        bands = divide_up(rect.height, RESAMPLE_TILE_ROWS);
    }
    for (i32 item = group_thread(); item < bands * pairs; item += GPU_GROUP_SIZE)
        alpha_down(&task, args->down, tile, 2 * (item % pairs), item / pairs * RESAMPLE_TILE_ROWS);
    group_barrier();
    for (i32 item = group_thread(); item < bands * rect.width; item += GPU_GROUP_SIZE)
        alpha_across(&task, args->across, tile, rect.x + item % rect.width,
                     item / rect.width * RESAMPLE_TILE_ROWS);
}

K_ENTRY void k_resample_grey_alpha8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    SHARED_ARRAY float4 mid[ALPHA_TILE_PIXELS];
    alpha_group(task_known_as(TASK, SAMPLE_U8, 2), &args, mid);
}

K_ENTRY void k_resize_rgba8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    SHARED_ARRAY float4 mid[ALPHA_TILE_PIXELS];
    args.across.sliding = args.down.sliding = false;
    alpha_group(task_known_as(TASK, SAMPLE_U8, 4), &args, mid);
}

K_ENTRY void k_gaussian_rgba8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    SHARED_ARRAY float4 mid[ALPHA_TILE_PIXELS];
    args.across.sliding = args.down.sliding = true;
    alpha_group(task_known_as(TASK, SAMPLE_U8, 4), &args, mid);
}
