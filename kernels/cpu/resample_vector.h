/* The passes of resample.c on AVX2 and AVX-512. Rows of i16 have room for a vector too many. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/maths/resample.h"

/* Unsigned, because lanes past a row's end or the last row hold anything, and may wrap. */
typedef u32 sum_vector __attribute__((vector_size(VECTOR_BYTES)));

/* 32-bit sums for a vector of bytes, in the order that interleaving twice leaves them. */
struct sums {
    sum_vector part[4];
};

K_FN struct sums sums_start(int shift)
{
    sum_vector start = (sum_vector)V(set1_epi32)(rounding_for(shift));
    return (struct sums){{start, start, start, start}};
}

/* Adds a and b, each two vectors of i16, under a pair of weights. */
K_FN void sums_add(struct sums *sums, const vector a[2], const vector b[2], vector weights)
{
    for (int i = 0; i < 2; i++) {
        sum_vector *part = &sums->part[2 * i];
        part[0] += (sum_vector)vector_products(V(unpacklo_epi16)(a[i], b[i]), weights);
        part[1] += (sum_vector)vector_products(V(unpackhi_epi16)(a[i], b[i]), weights);
    }
}

K_FN vector sums_narrow(const struct sums *sums, int i, int shift)
{
    return V(packs_epi32)((vector)((int_vector)sums->part[2 * i] >> shift),
                          (vector)((int_vector)sums->part[2 * i + 1] >> shift));
}

static void down_any(i16 *out, const u8 *const *rows, const i16 *weights, int count, int shift,
                     int samples)
{
    vector zero = V(set1_epi8)(0);
    for (ptrdiff_t i = 0; i < samples; i += VECTOR_BYTES) {
        struct sums sums = sums_start(shift);
        for (ptrdiff_t t = 0; t < count; t += 2) {
            vector a = vector_load(rows[t] + i), b = vector_load(rows[t + 1] + i);
            vector pair = vector_repeat_pair(weights + t);
            vector both[2] = {V(unpacklo_epi8)(a, b), V(unpackhi_epi8)(a, b)};
            for (int j = 0; j < 2; j++) {
                sum_vector *part = &sums.part[2 * j];
                part[0] += (sum_vector)vector_products(V(unpacklo_epi8)(both[j], zero), pair);
                part[1] += (sum_vector)vector_products(V(unpackhi_epi8)(both[j], zero), pair);
            }
        }
        vector_store_alternating(out + i, sums_narrow(&sums, 0, shift),
                                 sums_narrow(&sums, 1, shift));
    }
}

/* No weight is negative, so the values are at most 255 << 6 and two add up within an i16. */
K_FN void add_opposites(vector sum[2], const i16 *before, const i16 *after)
{
    for (int i = 0; i < 2; i++)
        sum[i] = V(add_epi16)(vector_load((const vector *)before + i),
                              vector_load((const vector *)after + i));
}

/* Taps go in pairs. The centre goes with the outermost, whose weight is 0 if it has a partner. */
K_FN vector centre_weights(const i16 *weights, int radius)
{
    return vector_repeat_pair((i16[]){weights[radius], (i16)(radius % 2 * weights[0])});
}

/* Taps that lie `step` apart, with opposite ones added before they are multiplied. */
K_FN struct sums sum_symmetric(const i16 *first, ptrdiff_t step, const i16 *weights, vector centre,
                               ptrdiff_t radius, int shift)
{
    const i16 *middle = first + radius * step, *last = middle + radius * step;
    struct sums sums = sums_start(shift);
    vector a[2] = {vector_load(middle), vector_load((const vector *)middle + 1)}, b[2];
    add_opposites(b, first, last);
    sums_add(&sums, a, b, centre);
    for (ptrdiff_t t = radius & 1; t < radius; t += 2) {
        add_opposites(a, first + t * step, last - t * step);
        add_opposites(b, first + (t + 1) * step, last - (t + 1) * step);
        sums_add(&sums, a, b, vector_repeat_pair(weights + t));
    }
    return sums;
}

/* The first pass for the rows `band`. Each vector of inputs is widened once, into `wide`. */
static void down_band(const struct task *task, struct taps taps, struct range columns,
                      struct range band, i16 *out, ptrdiff_t pitch, i16 *wide)
{
    struct view src = task->src[0];
    struct range inputs = taps_reach(task->table, taps, band.start, band.length);
    const u8 *rows[RESAMPLE_BAND_ROWS + RESAMPLE_MAX_TAPS];
    for (int j = 0; j < inputs.length; j++)
        rows[j] = view_at(src, columns.start, mirror(inputs.start + j, src.at.shape.height));
    const i16 *weights = taps_fixed(task->table, taps, 0);
    int radius = taps.count / 2, shift = down_shift(taps),
        samples = columns.length * src.at.shape.channels;
    vector zero = V(set1_epi8)(0), centre = centre_weights(weights, radius);

    for (ptrdiff_t i = 0; i < samples; i += VECTOR_BYTES) {
        for (ptrdiff_t j = 0; j < inputs.length; j++) {
            __builtin_prefetch(rows[j] + i + 128); /* Too many rows for the processor to follow. */
            vector bytes = vector_load(rows[j] + i);
            vector_store((vector *)wide + 2 * j, V(unpacklo_epi8)(bytes, zero));
            vector_store((vector *)wide + 2 * j + 1, V(unpackhi_epi8)(bytes, zero));
        }
        for (ptrdiff_t j = 0; j < band.length; j++) {
            struct sums sums = sum_symmetric(wide + j * VECTOR_BYTES, VECTOR_BYTES, weights, centre,
                                             radius, shift);
            vector_store_alternating(out + j * pitch + i, sums_narrow(&sums, 0, shift),
                                     sums_narrow(&sums, 1, shift));
        }
    }
}

static void across_symmetric(u8 *out, const i16 *mid, const i16 *weights, int count, int shift,
                             int samples, ptrdiff_t channels)
{
    vector centre = centre_weights(weights, count / 2);
    for (ptrdiff_t i = 0; i < samples; i += VECTOR_BYTES) {
        struct sums sums = sum_symmetric(mid + i, channels, weights, centre, count / 2, shift);
        vector bytes =
            vector_narrow_in_order(sums_narrow(&sums, 0, shift), sums_narrow(&sums, 1, shift));
        if (i + VECTOR_BYTES <= samples) {
            vector_store(out + i, bytes);
        } else {
            u8 tail[VECTOR_BYTES];
            vector_store(tail, bytes);
            memcpy(out + i, tail, samples - i);
        }
    }
}

/* One output pixel of VECTOR_LANES rows, a row to each lane, with a 32-bit sum to a channel. */
K_FN vector across_lanes(const i16 *mid, ptrdiff_t stride, const i16 *weights, int count,
                         int channels)
{
    sum_vector sums = {0};
    if (channels == 1) {
        for (int t = 0; t < count; t += 8)
            sums += (sum_vector)vector_products(vector_load_lanes(mid + t, stride),
                                                vector_repeat_lane(lane_load(weights + t)));
        sums += (sum_vector)V(shuffle_epi32)((vector)sums, 0x4e);
        return V(add_epi32)((vector)sums, V(shuffle_epi32)((vector)sums, 0xb1));
    }
    vector pair_up =
        vector_repeat_lane(_mm_setr_epi8(0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11, -1, -1, -1, -1));
    for (ptrdiff_t t = 0; t < count; t += 2)
        sums += (sum_vector)vector_products(
            V(shuffle_epi8)(vector_load_lanes(mid + 3 * t, stride), pair_up),
            vector_repeat_pair(weights + t));
    return (vector)sums;
}

K_FN void across_any_of(const struct task *task, struct taps taps, const i16 *mid, ptrdiff_t pitch,
                        int origin, int y, int rows, ptrdiff_t channels)
{
    const u8 *table = task->table;
    vector shift = V(set1_epi32)(across_shift(taps));
    vector rounding = V(set1_epi32)(rounding_for(across_shift(taps)));
    u8 *out = view_at(task->dst, task->rect.x, y);
    ptrdiff_t stride = task->dst.at.stride;
    for (int x = task->rect.x, end = x + task->rect.width; x < end; x++, out += channels) {
        vector sums =
            across_lanes(mid + (taps_first(table, taps, x) - origin) * channels, 2 * pitch,
                         taps_fixed(table, taps, x), taps.count, (int)channels);
        sums = V(srav_epi32)(V(add_epi32)(sums, rounding), shift);
        sums = V(packs_epi32)(sums, sums);
        u8 bytes[VECTOR_LANES][16];
        vector_store(bytes, V(packus_epi16)(sums, sums));
        UNROLL
        for (int j = 0; j < VECTOR_LANES; j++)
            if (j < rows)
                memcpy(out + j * stride, bytes[j], channels);
    }
}

static void across_any(const struct task *task, struct taps taps, const i16 *mid, ptrdiff_t pitch,
                       int origin, int y, int rows)
{
    if (task->dst.at.shape.channels == 1)
        across_any_of(task, taps, mid, pitch, origin, y, rows, 1);
    else
        across_any_of(task, taps, mid, pitch, origin, y, rows, 3);
}
