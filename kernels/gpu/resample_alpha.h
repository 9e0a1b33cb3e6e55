/* A group filters the columns that its tile of ALPHA_RUN rows needs, and then those rows. */
#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/resample_alpha.h"

/* Rows that a thread loads before it uses any, so that it waits for memory once. */
#define ALPHA_LOADS 4
/* The columns of a thread, which share their weights. */
#define ALPHA_COLUMNS 2
#define ALPHA_LISTED_ROWS (GPU_GROUP_SIZE / ALPHA_RUN)

struct alpha_shared {
    float4 mid[ALPHA_RUN][ALPHA_TILE_COLUMNS]; /* Between the passes. */
    /* For some of the input's rows: the weight in each of the tile's, and where the row is held. */
    float weights[ALPHA_LISTED_ROWS][ALPHA_RUN];
    i32 rows[ALPHA_LISTED_ROWS];
};

struct alpha_tile {
    struct rect rect;
    struct range columns, rows; /* Of the input, before mirroring. */
    SHARED struct alpha_shared *shared;
};

K_FN u32 load_with_alpha(GLOBAL const u8 *from, i32 channels)
{
    return channels == 4 ? *(GLOBAL const u32 *)from : *(GLOBAL const u16 *)from;
}

/* unit_of_byte() in two instructions, where masking takes three. */
K_FN float unit_of_picked_byte(u32 word, i32 index)
{
    float biased = bits_float(pick_bytes(word, 0x4b000000u, 0x7440u + (u32)index));
    return fmaf(biased, 1.0f / 255, -0x1p23f * (1.0f / 255));
}

K_FN struct pixel premultiply_bytes(u32 word, i32 channels)
{
    bool is_grey = channels == 2;
    return premultiply(make_pixel(
        unit_of_picked_byte(word, 0), unit_of_picked_byte(word, is_grey ? 0 : 1),
        unit_of_picked_byte(word, is_grey ? 0 : 2), unit_of_picked_byte(word, channels - 1)));
}

K_FN void alpha_tile_store(struct alpha_tile tile, i32 column, i32 row, struct pixel pixel)
{
    float4 vector;
    vector.x = pixel.r;
    vector.y = pixel.g;
    vector.z = pixel.b;
    vector.w = pixel.a;
    tile.shared->mid[row][column] = vector;
}

K_FN struct pixel alpha_tile_load(struct alpha_tile tile, i32 column, i32 row)
{
    float4 vector = tile.shared->mid[row][column];
    return make_pixel(vector.x, vector.y, vector.z, vector.w);
}

/* Outputs that are made together take each other's inputs with a weight of 0. */
K_FN float weight_or_zero(GLOBAL const float *weights, i32 tap, i32 count)
{
    return (u32)tap < (u32)count ? weights[tap] : 0.0f;
}

/* Where input `index` of those lies, or else their last. Only sliding taps leave the image. */
K_FN i32 input_at(struct taps taps, struct range inputs, i32 index, i32 size)
{
    i32 at = inputs.start + min_int(index, inputs.length - 1);
    return taps.sliding ? mirror(at, size) : at;
}

/* Each thread lists one weight of the input rows from `start` on. */
K_FN void alpha_list_rows(const struct task *task, struct taps down, struct alpha_tile tile,
                          i32 start)
{
    struct layout src = task->src[0].at;
    i32 i = group_thread() / ALPHA_RUN, j = group_thread() % ALPHA_RUN;
    i32 y = tile.rect.y + min_int(j, tile.rect.height - 1);
    i32 tap = tile.rows.start + start + i - taps_first(task->table, down, y);
    tile.shared->weights[i][j] = weight_or_zero(taps_float(task->table, down, y), tap, down.count);
    if (j == 0)
        tile.shared->rows[i] = input_at(down, tile.rows, start + i, src.shape.height) - src.y;
}

/* Adds ALPHA_LOADS listed rows, from `first` on, of the columns that begin at `tops`. */
K_FN void alpha_add_rows(struct pixel sums[ALPHA_COLUMNS][ALPHA_RUN], struct layout src,
                         GLOBAL const u8 *tops[ALPHA_COLUMNS],
                         SHARED const struct alpha_shared *shared, i32 first)
{
    u32 words[ALPHA_LOADS][ALPHA_COLUMNS];
    UNROLL
    for (i32 i = 0; i < ALPHA_LOADS; i++) {
        UNROLL
        for (i32 k = 0; k < ALPHA_COLUMNS; k++)
            words[i][k] = load_with_alpha(tops[k] + (i64)shared->rows[first + i] * src.stride,
                                          src.shape.channels);
    }
    UNROLL
    for (i32 i = 0; i < ALPHA_LOADS; i++) {
        UNROLL
        for (i32 k = 0; k < ALPHA_COLUMNS; k++) {
            struct pixel pixel = premultiply_bytes(words[i][k], src.shape.channels);
            UNROLL
            for (i32 j = 0; j < ALPHA_RUN; j++)
                sums[k][j] = pixel_add_weighted(sums[k][j], shared->weights[first + i][j], pixel);
        }
    }
}

/* The first pass, by the whole group. The tile's rows share their inputs. */
K_FN void alpha_down(const struct task *task, const struct resample_alpha_args *args,
                     struct alpha_tile tile)
{
    struct view src = task->src[0];
    i32 threads = divide_up(tile.columns.length, ALPHA_COLUMNS);
    GLOBAL const u8 *tops[ALPHA_COLUMNS];
    UNROLL
    for (i32 k = 0; k < ALPHA_COLUMNS; k++) {
        i32 column = group_thread() + k * threads;
        tops[k] = view_at(src, input_at(args->across, tile.columns, column, src.at.shape.width),
                          src.at.y);
    }

    struct pixel sums[ALPHA_COLUMNS][ALPHA_RUN] = {{{0}}};
    for (i32 start = 0; start < tile.rows.length; start += ALPHA_LISTED_ROWS) {
        group_barrier();
        alpha_list_rows(task, args->down, tile, start);
        group_barrier();
        i32 count = min_int(ALPHA_LISTED_ROWS, tile.rows.length - start);
        for (i32 i = 0; i < count && group_thread() < threads; i += ALPHA_LOADS)
            alpha_add_rows(sums, src.at, tops, tile.shared, i);
    }
    UNROLL
    for (i32 k = 0; k < ALPHA_COLUMNS; k++) {
        i32 column = group_thread() + k * threads;
        UNROLL
        for (i32 j = 0; j < ALPHA_RUN; j++)
            if (group_thread() < threads && column < tile.columns.length)
                alpha_tile_store(tile, column, j, sums[k][j]);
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

/* The second pass, for pixel x in one of the tile's rows. */
K_FN void alpha_across(const struct task *task, struct taps across, struct alpha_tile tile, i32 x,
                       i32 row)
{
    GLOBAL const float *weights = taps_float(task->table, across, x);
    i32 first = taps_first(task->table, across, x) - tile.columns.start;
    struct pixel sum = {0};
    for (i32 t = 0; t < across.count; t++)
        sum = pixel_add_weighted(sum, weights[t], alpha_tile_load(tile, first + t, row));
    store_unpremultiplied(task->dst, x, tile.rect.y + row, sum);
}

/* Likewise for a run of pixels under sliding taps, which share their loads. */
K_FN void alpha_slide(const struct task *task, struct taps across, struct alpha_tile tile, i32 x,
                      i32 row)
{
    GLOBAL const float *weights = taps_float(task->table, across, x);
    i32 run = min_int(ALPHA_RUN, tile.rect.x + tile.rect.width - x);
    float window[ALPHA_RUN] = {0};
    struct pixel sums[ALPHA_RUN] = {{0}};
    for (i32 t = 0; t < across.count + run - 1; t++) {
        struct pixel pixel = alpha_tile_load(tile, x - tile.rect.x + t, row);
        UNROLL
        for (i32 j = ALPHA_RUN - 1; j >= 0; j--) {
            window[j] = j ? window[j - 1] : weight_or_zero(weights, t, across.count);
            sums[j] = pixel_add_weighted(sums[j], window[j], pixel);
        }
    }
    UNROLL
    for (i32 j = 0; j < ALPHA_RUN; j++)
        if (j < run)
            store_unpremultiplied(task->dst, x + j, tile.rect.y + row, sums[j]);
}

K_FN void alpha_group(struct task task, const struct resample_alpha_args *args,
                      SHARED struct alpha_shared *shared)
{
    struct rect rect = group_tile(task.rect, args->tile_width, ALPHA_RUN);
    struct alpha_tile tile = {rect, {0, 0}, {0, 0}, shared};
    if (!rect_is_empty(rect)) {
        tile.columns = taps_reach(task.table, args->across, rect.x, rect.width);
        tile.rows = taps_reach(task.table, args->down, rect.y, rect.height);
    }
    alpha_down(&task, args, tile);
    group_barrier();

    /* Neighbouring threads take the rows of one pixel, and so the same weights. */
    i32 row = group_thread() % ALPHA_RUN, run = args->across.sliding ? ALPHA_RUN : 1;
    for (i32 x = group_thread() / ALPHA_RUN * run; x < rect.width && row < rect.height;
         x += GPU_GROUP_SIZE / ALPHA_RUN * run) {
        if (args->across.sliding)
            alpha_slide(&task, args->across, tile, rect.x + x, row);
        else
            alpha_across(&task, args->across, tile, rect.x + x, row);
    }
}

K_LEAN_ENTRY void k_resample_grey_alpha8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    SHARED_ARRAY struct alpha_shared shared;
    alpha_group(task_known_as(TASK, SAMPLE_U8, 2), &args, &shared);
}

K_LEAN_ENTRY void k_resize_rgba8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    SHARED_ARRAY struct alpha_shared shared;
    args.across.sliding = args.down.sliding = false;
    alpha_group(task_known_as(TASK, SAMPLE_U8, 4), &args, &shared);
}

K_LEAN_ENTRY void k_gaussian_rgba8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    SHARED_ARRAY struct alpha_shared shared;
    args.across.sliding = args.down.sliding = true;
    alpha_group(task_known_as(TASK, SAMPLE_U8, 4), &args, &shared);
}

/* Blocks of 4 x 4 share no inputs, so a thread does both passes for one pixel in its registers. */
K_ENTRY void k_quarter_rgba8(TASK_PARAMETERS, struct resample_alpha_args args)
{
    struct task task = task_known_as(TASK, SAMPLE_U8, 4);
    i32 x, y;
    if (!thread_pixel(task.rect, &x, &y))
        return;
    struct words4 rows[4];
    UNROLL
    for (i32 j = 0; j < 4; j++)
        rows[j] = load_words4(view_at(task.src[0], 4 * x, 4 * y + j));
    struct pixel sum = {0};
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        struct pixel column = {0};
        UNROLL
        for (i32 j = 0; j < 4; j++)
            column = pixel_add_weighted(column, 0.25f, premultiply_bytes(rows[j].word[i], 4));
        sum = pixel_add_weighted(sum, 0.25f, column);
    }
    store_unpremultiplied(task.dst, x, y, sum);
}
