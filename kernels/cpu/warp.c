#include "kernels/maths/warp.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/kernels.h"

#define RUN_PIXELS 64

/* The points of the source that a run of output pixels samples, in 32-bit halves for vectors. */
struct run {
    i32 column[RUN_PIXELS], row[RUN_PIXELS];
    u32 x_fraction[RUN_PIXELS], y_fraction[RUN_PIXELS];
};

/* The way that an affine map goes from the first pixel of any run to each of the others. */
static void find_affine_steps(struct run *steps, const struct warp_args *args)
{
    for (int i = 0; i < RUN_PIXELS; i++) {
        steps->column[i] = warp_whole(args->xx * i);
        steps->row[i] = warp_whole(args->yx * i);
        steps->x_fraction[i] = (u32)(args->xx * i);
        steps->y_fraction[i] = (u32)(args->yx * i);
    }
}

K_FN void locate_run(struct run *restrict run, const struct warp_args *args,
                     const struct run *steps, int x, int y)
{
    if (args->is_projective) {
        for (int i = 0; i < RUN_PIXELS; i++) {
            i32 across = warp_project(args, 0, x + i, y), down = warp_project(args, 1, x + i, y);
            run->column[i] = across >> WARP_WEIGHT_BITS;
            run->row[i] = down >> WARP_WEIGHT_BITS;
            run->x_fraction[i] = (u32)across << (32 - WARP_WEIGHT_BITS);
            run->y_fraction[i] = (u32)down << (32 - WARP_WEIGHT_BITS);
        }
        return;
    }
    struct warp_point first = warp_affine(args, x, y);
    for (int i = 0; i < RUN_PIXELS; i++) {
        u32 across = (u32)first.x + steps->x_fraction[i],
            down = (u32)first.y + steps->y_fraction[i];
        run->column[i] = warp_whole(first.x) + steps->column[i] + (across < (u32)first.x);
        run->row[i] = warp_whole(first.y) + steps->row[i] + (down < (u32)first.y);
        run->x_fraction[i] = across;
        run->y_fraction[i] = down;
    }
}

/* Whether no filter reaches the source from there. */
K_FN bool misses_source(struct shape source, i32 column, i32 row)
{
    return ((u32)(column + 2) > (u32)(source.width + 2)) |
           ((u32)(row + 2) > (u32)(source.height + 2));
}

/* Rows run aslant through the source, so the processor cannot foresee what the next ones read. */
K_FN void prefetch_below(const u8 *pixel, ptrdiff_t stride)
{
    __builtin_prefetch(pixel + 3 * stride);
}

/* The four bytes at each offset. Before AVX-512, processors gather no faster than they load. */
K_FN void gather_words(u32 *restrict words, const u8 *base, const u32 *offsets)
{
#if VECTOR_BYTES == 64
    for (int i = 0; i < RUN_PIXELS; i += VECTOR_WORDS)
        vector_store(words + i, _mm512_i32gather_epi32(vector_load(offsets + i), base, 1));
#else
    for (int i = 0; i < RUN_PIXELS; i++)
        memcpy(&words[i], base + offsets[i], sizeof *words);
#endif
}

/* The eight bytes at each offset. This is faster than gathering their halves. */
K_FN void gather_pairs(u32 (*restrict pairs)[2], const u8 *base, const u32 *offsets)
{
#if VECTOR_BYTES == 64
    for (int i = 0; i < RUN_PIXELS; i += VECTOR_WORDS / 2)
        vector_store(pairs + i, _mm512_i32gather_epi64(_mm256_loadu_epi32(offsets + i), base, 1));
#else
    for (int i = 0; i < RUN_PIXELS; i++)
        memcpy(pairs[i], base + offsets[i], sizeof *pairs);
#endif
}

/* Each of these makes a whole run from the 2 x 2 pixels at `offsets` into the source. */

K_FN void blend_grey(u8 *restrict out, struct view src, const struct run *run, const u32 *offsets,
                     int channels)
{
    u32 upper[RUN_PIXELS], lower[RUN_PIXELS];
    for (int i = 0; i < RUN_PIXELS; i += 16)
        prefetch_below(src.pixels + offsets[i], src.at.stride);
    gather_words(upper, src.pixels, offsets);
    gather_words(lower, src.pixels + src.at.stride, offsets);
    for (ptrdiff_t i = 0; i < RUN_PIXELS; i++) {
        struct warp_weights weights = warp_fixed_weights(run->x_fraction[i], run->y_fraction[i]);
        u32 level = warp_blend_levels(weights, upper[i] & 0xff, upper[i] >> 8 & 0xff,
                                      lower[i] & 0xff, lower[i] >> 8 & 0xff);
        warp_store_fixed(out + i * channels, level, 1, channels);
    }
}

#if VECTOR_BYTES
K_FN void blend_rgb(u8 *restrict out, struct view src, const struct run *run, const u32 *offsets,
                    ptrdiff_t channels)
{
    u32 top[RUN_PIXELS], bottom[RUN_PIXELS];
    for (int i = 0; i < RUN_PIXELS; i++) {
        struct warp_weights weights = warp_fixed_weights(run->x_fraction[i], run->y_fraction[i]);
        top[i] = weights.top;
        bottom[i] = weights.bottom;
    }

    /* Two pixels of a row become a pair of i16 for each channel. */
    __m128i pair_up = _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    __m128i start = _mm_setr_epi32(1, 1, 1, 2 * 255);
    start = _mm_slli_epi32(start, WARP_WEIGHT_BITS - 1);
    for (int i = 0; i < RUN_PIXELS; i += 4) {
        __m128i sums[4];
        prefetch_below(src.pixels + offsets[i], src.at.stride);
        UNROLL
        for (int j = 0; j < 4; j++) {
            const u8 *in = src.pixels + offsets[i + j];
            __m128i upper = _mm_shuffle_epi8(_mm_loadu_si64(in), pair_up);
            __m128i lower = _mm_shuffle_epi8(_mm_loadu_si64(in + src.at.stride), pair_up);
            upper = _mm_madd_epi16(upper, _mm_set1_epi32((i32)top[i + j]));
            lower = _mm_madd_epi16(lower, _mm_set1_epi32((i32)bottom[i + j]));
            sums[j] =
                _mm_srli_epi32(_mm_add_epi32(_mm_add_epi32(upper, lower), start), WARP_WEIGHT_BITS);
        }
        __m128i four =
            _mm_packus_epi16(_mm_packs_epi32(sums[0], sums[1]), _mm_packs_epi32(sums[2], sums[3]));
        if (channels == 3)
            four = _mm_shuffle_epi8(
                four, _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
        _mm_storeu_si128((__m128i *)(out + i * channels), four);
    }
}
#else
K_FN void blend_rgb(u8 *restrict out, struct view src, const struct run *run, const u32 *offsets,
                    ptrdiff_t channels)
{
    for (int i = 0; i < RUN_PIXELS; i++) {
        struct warp_weights weights = warp_fixed_weights(run->x_fraction[i], run->y_fraction[i]);
        warp_store_fixed(out + i * channels,
                         warp_blend_fixed(weights, src.pixels + offsets[i], src.at.stride, 3), 3,
                         (i32)channels);
    }
}
#endif

K_FN void blend_rgba(u32 *restrict out, struct view src, const struct run *run, const u32 *offsets)
{
    u32 upper[RUN_PIXELS][2], lower[RUN_PIXELS][2];
    for (int i = 0; i < RUN_PIXELS; i += 8)
        prefetch_below(src.pixels + offsets[i], src.at.stride);
    gather_pairs(upper, src.pixels, offsets);
    gather_pairs(lower, src.pixels + src.at.stride, offsets);
    for (int i = 0; i < RUN_PIXELS; i++) {
        u32 pixels[4] = {upper[i][0], upper[i][1], lower[i][0], lower[i][1]};
        out[i] = warp_blend_rgba8(pixels, run->x_fraction[i], run->y_fraction[i]);
    }
}

/*
 * Makes the pixels that lie wholly over the source, and returns how many of the first `count` do.
 * The others read the view's first pixels, and must be made again.
 */
static int blend_run(u8 *out, int channels, struct view src, const struct run *run, int count)
{
    u32 offsets[RUN_PIXELS], pixels[RUN_PIXELS];
    int inside = 0;
    for (int i = 0; i < RUN_PIXELS; i++) {
        bool is_inside = (i < count) & warp_is_inside(src.at.shape, run->column[i], run->row[i]);
        u32 offset = (u32)(run->row[i] - src.at.y) * (u32)src.at.stride +
                     (u32)(run->column[i] - src.at.x) * (u32)src.at.shape.channels;
        offsets[i] = is_inside ? offset : 0;
        inside += is_inside;
    }
    if (!inside)
        return 0;
    if (src.at.shape.channels == 4)
        blend_rgba(pixels, src, run, offsets);
    else if (channels == 4)
        blend_rgb((u8 *)pixels, src, run, offsets, 4);
    else if (channels == 3)
        blend_rgb((u8 *)pixels, src, run, offsets, 3);
    else if (channels == 2)
        blend_grey((u8 *)pixels, src, run, offsets, 2);
    else
        blend_grey((u8 *)pixels, src, run, offsets, 1);
    memcpy(out, pixels, (size_t)count * (size_t)channels);
    return inside;
}

static void general_pixel(struct view dst, struct view src, const struct warp_args *args, int x,
                          int y)
{
    if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 4)
        warp_pixel(view_known_as(dst, SAMPLE_U8, 4), view_known_as(src, SAMPLE_U8, 4), args, x, y);
    else if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 3)
        warp_pixel(view_known_as(dst, SAMPLE_U8, dst.at.shape.channels),
                   view_known_as(src, SAMPLE_U8, 3), args, x, y);
    else
        warp_pixel(dst, src, args, x, y);
}

/* Copies the first pixel over those after it. */
static void repeat_pixel(u8 *out, struct shape shape, int count)
{
    size_t bytes = (size_t)pixel_bytes(shape), total = bytes * count;
    for (; bytes < total; bytes *= 2)
        memcpy(out + bytes, out, bytes < total - bytes ? bytes : total - bytes);
}

/* Makes the pixels that blend_run() has left, or all if it has not run. */
static void finish_run(const struct task *task, const struct warp_args *args, const struct run *run,
                       struct rect rect, bool is_blended)
{
    struct shape source = task->src[0].at.shape;
    for (int i = 0, end; i < rect.width; i = end) {
        end = i + 1;
        if (is_blended && warp_is_inside(source, run->column[i], run->row[i]))
            continue;
        general_pixel(task->dst, task->src[0], args, rect.x + i, rect.y);
        if (!misses_source(source, run->column[i], run->row[i]))
            continue;
        while (end < rect.width && misses_source(source, run->column[end], run->row[end]))
            end++;
        repeat_pixel(view_at(task->dst, rect.x + i, rect.y), task->dst.at.shape, end - i);
    }
}

void TIERED(cpu_warp)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct warp_args args = *(const struct warp_args *)kernel_args;
    struct view dst = task->dst, src = task->src[0];
    bool blends = warp_fast_channels(&args, src.at.shape, dst.at.shape) &&
                  (i64)src.at.stride * src.at.shape.height <= INT32_MAX;
    struct rect rect = task->rect;
    struct run steps, run;
    find_affine_steps(&steps, &args);
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        for (int x = rect.x, end = x + rect.width; x < end; x += RUN_PIXELS) {
            int count = min_int(RUN_PIXELS, end - x);
            locate_run(&run, &args, &steps, x, y);
            if (!blends ||
                blend_run(view_at(dst, x, y), dst.at.shape.channels, src, &run, count) < count)
                finish_run(task, &args, &run, make_rect(x, y, count, 1), blends);
        }
    }
}
