#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/resample.h"

/* Adds sixteen samples of two rows, under a pair of weights. */
K_FN void resample_add_rows(i32 *sums, struct words4 a, struct words4 b, u32 weights)
{
    UNROLL
    for (i32 i = 0; i < 4; i++) {
        u32 left = pick_bytes(a.word[i], b.word[i], 0x5140);
        u32 right = pick_bytes(a.word[i], b.word[i], 0x7362);
        sums[4 * i] = add_weighted_low(sums[4 * i], weights, left);
        sums[4 * i + 1] = add_weighted_high(sums[4 * i + 1], weights, left);
        sums[4 * i + 2] = add_weighted_low(sums[4 * i + 2], weights, right);
        sums[4 * i + 3] = add_weighted_high(sums[4 * i + 3], weights, right);
    }
}

/* The first pass, for sixteen samples that start at `column` in the source's first held row. */
K_FN void resample_down(const struct task *task, struct taps down, GLOBAL const u8 *column, i32 y,
                        SHARED i16 *out)
{
    struct layout src = task->src[0].at;
    GLOBAL const u32 *pairs = (GLOBAL const u32 *)taps_fixed(task->table, down, y);
    i32 row = taps_first(task->table, down, y), last = row + down.count - 1;
    i32 shift = down_shift(down), sums[16];
    UNROLL
    for (i32 i = 0; i < 16; i++)
        sums[i] = rounding_for(shift);

    if (row >= 0 && last < src.shape.height) {
        GLOBAL const u8 *at = column + (i64)(row - src.y) * src.stride;
        for (; row + 3 <= last; row += 4, pairs += 2, at += 4 * src.stride) {
            struct words4 a = load_words4(at), b = load_words4(at + src.stride);
            struct words4 c = load_words4(at + 2 * src.stride),
                          d = load_words4(at + 3 * src.stride);
            uint2 weights = *(GLOBAL const uint2 *)pairs;
            resample_add_rows(sums, a, b, weights.x);
            resample_add_rows(sums, c, d, weights.y);
        }
    }
    for (; row <= last; row += 2) {
        /* After an odd count comes a weight of 0, for which any held row will do. */
        i32 upper = mirror(row, src.shape.height);
        i32 lower = mirror(min_int(row + 1, last), src.shape.height);
        resample_add_rows(sums, load_words4(column + (i64)(upper - src.y) * src.stride),
                          load_words4(column + (i64)(lower - src.y) * src.stride), *pairs++);
    }
    UNROLL
    for (i32 part = 0; part < 2; part++) {
        struct words4 packed;
        UNROLL
        for (i32 i = 0; i < 4; i++)
            packed.word[i] = pick_bytes((u32)(sums[8 * part + 2 * i] >> shift),
                                        (u32)(sums[8 * part + 2 * i + 1] >> shift), 0x5410);
        ((SHARED uint4 *)out)[part] = vector_of_words(packed);
    }
}

/* A tile between the passes. Sample 0 of the image's row would lie at mid[origin]. */
struct resample_tile {
    struct rect rect;
    SHARED i16 *mid;
    i32 origin, pitch;
};

/* index / divisor, without the many steps of an integer division. Exact for index < 2^20. */
K_FN i32 small_quotient(i32 index, float reciprocal)
{
    return (i32)(((float)index + 0.5f) * reciprocal);
}

/* The group filters the columns that its tile needs into shared memory. */
K_FN struct resample_tile resample_columns(const struct task *task,
                                           const struct resample_args *args, SHARED i16 *mid)
{
    struct view src = task->src[0];
    i32 channels = src.at.shape.channels;
    struct rect rect = group_tile(task->rect, args->tile_width, args->tile_height);
    i32 vectors = 0, first_byte = 0;
    if (!rect_is_empty(rect)) {
        struct range held = range_cut(taps_reach(task->table, args->across, rect.x, rect.width),
                                      src.at.shape.width);
        first_byte = (held.start - src.at.x) * channels & -16;
        vectors = ((held.start + held.length - src.at.x) * channels - first_byte + 15) >> 4;
    }
    float per_vector = 1.0f / (float)vectors;
    for (i32 item = group_thread(); item < vectors * rect.height; item += GPU_GROUP_SIZE) {
        i32 row = small_quotient(item, per_vector), vector = item - row * vectors;
        resample_down(task, args->down, src.pixels + (first_byte + 16 * vector), rect.y + row,
                      mid + 16 * item);
    }
    group_barrier();
    struct resample_tile tile = {rect, mid, -src.at.x * channels - first_byte, 16 * vectors};
    return tile;
}

K_FN void resample_store(const struct task *task, struct resample_tile tile, struct taps across,
                         i32 x, i32 top, i32 c, const i32 *sums)
{
    GLOBAL u8 *out = view_at(task->dst, x, tile.rect.y + top) + c;
    i32 shift = across_shift(across);
    UNROLL
    for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
        if (top + j < tile.rect.height)
            out[j * task->dst.at.stride] = resample_finish(sums[j] + rounding_for(shift), shift);
}

/* The second pass, for channel c of pixel x in RESAMPLE_TILE_ROWS rows. */
K_FN void resample_across(const struct task *task, struct resample_tile tile, struct taps across,
                          i32 x, i32 top, i32 c)
{
    struct shape shape = task->src[0].at.shape;
    GLOBAL const i16 *weights = taps_fixed(task->table, across, x);
    i32 first = taps_first(task->table, across, x), origin = tile.origin + top * tile.pitch + c;
    i32 sums[RESAMPLE_TILE_ROWS] = {0};
    if (first < 0 || first + across.count > shape.width) {
        for (i32 t = 0; t < across.count; t++) {
            i32 at = origin + mirror(first + t, shape.width) * shape.channels;
            UNROLL
            for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
                sums[j] += weights[t] * tile.mid[at + j * tile.pitch];
        }
    } else {
        /* After an odd count this reads one more pixel, with a weight of 0; the tile has room. */
        SHARED const i16 *at = tile.mid + (origin + first * shape.channels);
        for (i32 t = 0; t < across.count; t += 2, at += 2 * shape.channels) {
            i32 pair = *(GLOBAL const i32 *)(weights + t);
            UNROLL
            for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
                sums[j] += (i16)pair * at[j * tile.pitch] +
                           (pair >> 16) * at[j * tile.pitch + shape.channels];
        }
    }
    resample_store(task, tile, across, x, top, c, sums);
}

/* Likewise for pixels x and x + 1 under sliding taps, which share their loads. */
K_FN void resample_slide_pair(const struct task *task, struct resample_tile tile,
                              struct taps across, i32 x, i32 top, i32 c)
{
    i32 channels = task->src[0].at.shape.channels;
    GLOBAL const i32 *pairs = (GLOBAL const i32 *)taps_fixed(task->table, across, x);
    SHARED const i16 *at =
        tile.mid + (tile.origin + top * tile.pitch + (x - across.count / 2) * channels + c);
    i32 left[RESAMPLE_TILE_ROWS] = {0}, right[RESAMPLE_TILE_ROWS] = {0}, previous = 0;
    for (i32 t = 0; t < across.count; t += 2, at += 2 * channels) {
        i32 pair = *pairs++, even = (i16)pair, odd = pair >> 16;
        UNROLL
        for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++) {
            i32 a = at[j * tile.pitch], b = at[j * tile.pitch + channels];
            left[j] += even * a + odd * b;
            right[j] += previous * a + even * b;
        }
        previous = odd;
    }
    resample_store(task, tile, across, x, top, c, left);
    resample_store(task, tile, across, x + 1, top, c, right);
}

K_FN void resample_group(struct task task, const struct resample_args *args, bool slides,
                         SHARED i16 *mid)
{
    struct resample_tile tile = resample_columns(&task, args, mid);
    struct shape shape = task.src[0].at.shape;
    i32 run = slides ? 2 : 1, end = tile.rect.x + tile.rect.width, radius = args->across.count / 2;
    i32 in_band = divide_up(tile.rect.width, run) * shape.channels;
    i32 items = in_band * divide_up(tile.rect.height, RESAMPLE_TILE_ROWS);
    float per_band = 1.0f / (float)in_band;
    for (i32 item = group_thread(); item < items; item += GPU_GROUP_SIZE) {
        i32 band = small_quotient(item, per_band), sample = item - band * in_band;
        i32 column = shape.channels == 3 ? sample / 3 : sample,
            c = sample - column * shape.channels;
        i32 x = tile.rect.x + column * run, top = band * RESAMPLE_TILE_ROWS;
        if (slides && x >= radius && x + 1 < min_int(end, shape.width - radius)) {
            resample_slide_pair(&task, tile, args->across, x, top, c);
            continue;
        }
        for (i32 i = x; i < min_int(x + run, end); i++)
            resample_across(&task, tile, args->across, i, top, c);
    }
}

K_ENTRY void k_resample(TASK_PARAMETERS, struct resample_args args)
{
    SHARED_ARRAY i16 mid[RESAMPLE_TILE_SAMPLES + 8];
    resample_group(TASK, &args, args.across.sliding, mid);
}

K_ENTRY void k_resize_rgb8(TASK_PARAMETERS, struct resample_args args)
{
    SHARED_ARRAY i16 mid[RESAMPLE_TILE_SAMPLES + 8];
    args.across.sliding = args.down.sliding = false;
    resample_group(task_known_as(TASK, SAMPLE_U8, 3), &args, false, mid);
}

K_ENTRY void k_gaussian_rgb8(TASK_PARAMETERS, struct resample_args args)
{
    SHARED_ARRAY i16 mid[RESAMPLE_TILE_SAMPLES + 8];
    args.across.sliding = args.down.sliding = true;
    resample_group(task_known_as(TASK, SAMPLE_U8, 3), &args, true, mid);
}

/* Blocks of 4 x 4, for which both passes are exact. A thread makes four pixels, all in registers.
 */
K_ENTRY void k_quarter_rgb8(TASK_PARAMETERS, struct resample_args args)
{
    struct task task = task_known_as(TASK, SAMPLE_U8, 3);
    i32 x = task.rect.x + 4 * thread_x(), y = task.rect.y + thread_y();
    if (4 * thread_x() >= task.rect.width || thread_y() >= task.rect.height)
        return;
    u32 even[12] = {0}, odd[12] = {0}; /* Column sums, in 16-bit lanes. */
    UNROLL
    for (i32 i = 0; i < 12; i++) {
        struct words4 words =
            load_words4(view_at(task.src[0], 4 * x, 4 * y + i / 3) + 16 * (i % 3));
        UNROLL
        for (i32 w = 0; w < 4; w++) {
            even[4 * (i % 3) + w] += words.word[w] & 0x00ff00ff;
            odd[4 * (i % 3) + w] += pick_bytes(words.word[w], 0, 0x4341);
        }
    }
    u32 result[3] = {0};
    UNROLL
    for (i32 i = 0; i < 12; i++) {
        u32 sum = 8;
        UNROLL
        for (i32 t = 0; t < 4; t++) {
            i32 at = i / 3 * 12 + 3 * t + i % 3;
            sum += (at & 1 ? odd[at / 4] : even[at / 4]) >> (8 * (at & 2)) & 0xffff;
        }
        result[i / 4] |= sum >> 4 << (8 * (i % 4));
    }
    store_four_pixels(task, x, y, 3, result);
}

K_ENTRY void k_filter(TASK_PARAMETERS, struct filter_args args)
{
    struct task task = TASK;
    i32 x, y, c;
    if (thread_sample(task.rect, task.dst.at.shape.channels, &x, &y, &c))
        ((GLOBAL float *)view_at(task.dst, x, y))[c] = filter_sample(&task, &args, x, y, c);
}
