#pragma once

#include "kernels/gpu/thread.h"
#include "kernels/maths/resample.h"

/* The first pass, for sixteen samples that start at `column` in the source's first held row. */
K_FN void resample_down(const struct task *task, struct taps down, GLOBAL const u8 *column, i32 y,
                        SHARED i16 *out)
{
    struct layout src = task->src[0].at;
    GLOBAL const u32 *pairs = (GLOBAL const u32 *)taps_fixed(task->table, down, y);
    i32 first = taps_first(task->table, down, y), last = first + down.count - 1;
    i32 shift = down_shift(down), sums[16];
    UNROLL
    for (i32 i = 0; i < 16; i++)
        sums[i] = rounding_for(shift);

    for (i32 row = first; row <= last; row += 2) {
        /* After an odd count comes a weight of 0, for which any held row will do. */
        i32 upper = mirror(row, src.shape.height);
        i32 lower = mirror(min_int(row + 1, last), src.shape.height);
        struct words4 a = load_words4(column + (i64)(upper - src.y) * src.stride);
        struct words4 b = load_words4(column + (i64)(lower - src.y) * src.stride);
        u32 weights = *pairs++;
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

/* The second pass, for one sample of RESAMPLE_TILE_ROWS rows. Pixel 0 would lie at mid[origin]. */
K_FN void resample_across(const struct task *task, struct taps across, SHARED const i16 *mid,
                          i32 origin, i32 pitch, i32 x, i32 *sums)
{
    struct shape shape = task->src[0].at.shape;
    GLOBAL const i16 *weights = taps_fixed(task->table, across, x);
    i32 first = taps_first(task->table, across, x);
    UNROLL
    for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
        sums[j] = rounding_for(across_shift(across));

    if (first < 0 || first + across.count > shape.width) {
        for (i32 t = 0; t < across.count; t++) {
            i32 at = origin + mirror(first + t, shape.width) * shape.channels;
            UNROLL
            for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
                sums[j] += weights[t] * mid[at + j * pitch];
        }
        return;
    }
    /* After an odd count this reads one more pixel, with a weight of 0; the tile has room. */
    SHARED const i16 *at = mid + (origin + first * shape.channels);
    for (i32 t = 0; t < across.count; t += 2, at += 2 * shape.channels) {
        i32 pair = *(GLOBAL const i32 *)(weights + t);
        UNROLL
        for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
            sums[j] += (i16)pair * at[j * pitch] + (pair >> 16) * at[j * pitch + shape.channels];
    }
}

/* index / divisor, without the many steps of an integer division. Exact for index < 2^20. */
K_FN i32 small_quotient(i32 index, float reciprocal)
{
    return (i32)(((float)index + 0.5f) * reciprocal);
}

/* A group filters the columns that its tile needs into shared memory, then filters those. */
K_ENTRY void k_resample(TASK_PARAMETERS, struct resample_args args)
{
    SHARED_ARRAY i16 mid[RESAMPLE_TILE_SAMPLES + 8];
    struct task task = TASK;
    struct view src = task.src[0];
    i32 channels = src.at.shape.channels;
    struct rect tile = group_tile(task.rect, args.tile_width, args.tile_height);
    i32 vectors = 0, first_byte = 0;
    if (!rect_is_empty(tile)) {
        struct range held =
            range_cut(taps_reach(task.table, args.across, tile.x, tile.width), src.at.shape.width);
        first_byte = (held.start - src.at.x) * channels & -16;
        vectors = ((held.start + held.length - src.at.x) * channels - first_byte + 15) >> 4;
    }
    i32 pitch = 16 * vectors;

    float per_vector = 1.0f / (float)vectors;
    for (i32 item = group_thread(); item < vectors * tile.height; item += GPU_GROUP_SIZE) {
        i32 row = small_quotient(item, per_vector), vector = item - row * vectors;
        resample_down(&task, args.down, src.pixels + (first_byte + 16 * vector), tile.y + row,
                      mid + 16 * item);
    }
    group_barrier();

    i32 samples = tile.width * channels, bands = divide_up(tile.height, RESAMPLE_TILE_ROWS);
    float per_sample = 1.0f / (float)samples;
    for (i32 item = group_thread(); item < samples * bands; item += GPU_GROUP_SIZE) {
        i32 band = small_quotient(item, per_sample), sample = item - band * samples;
        i32 column = channels == 3 ? sample / 3 : sample, top = band * RESAMPLE_TILE_ROWS;
        i32 origin = top * pitch - src.at.x * channels - first_byte + (sample - column * channels);
        i32 sums[RESAMPLE_TILE_ROWS];
        resample_across(&task, args.across, mid, origin, pitch, tile.x + column, sums);

        GLOBAL u8 *out = view_at(task.dst, tile.x, tile.y + top) + sample;
        UNROLL
        for (i32 j = 0; j < RESAMPLE_TILE_ROWS; j++)
            if (top + j < tile.height)
                out[j * task.dst.at.stride] = resample_finish(sums[j], across_shift(args.across));
    }
}

K_ENTRY void k_filter(TASK_PARAMETERS, struct filter_args args)
{
    struct task task = TASK;
    i32 x, y, c;
    if (thread_sample(task.rect, task.dst.at.shape.channels, &x, &y, &c))
        ((GLOBAL float *)view_at(task.dst, x, y))[c] = filter_sample(&task, &args, x, y, c);
}
