#include "kernels/maths/warp.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/kernels.h"

#define RUN_PIXELS 64

/* From the first pixel of a run to each of the others, so that a run needs only 32-bit sums. */
struct run_steps {
    u32 x_fraction[RUN_PIXELS], y_fraction[RUN_PIXELS];
    u32 bytes[RUN_PIXELS];
};

static void find_run_steps(struct run_steps *steps, const struct warp_args *args, i32 stride)
{
    for (int i = 0; i < RUN_PIXELS; i++) {
        i64 x = args->xx * i, y = args->yx * i;
        steps->x_fraction[i] = (u32)x;
        steps->y_fraction[i] = (u32)y;
        steps->bytes[i] = (u32)warp_whole(y) * (u32)stride + (u32)warp_whole(x) * 3;
    }
}

#if VECTOR_BYTES
/* A run of pixels that all lie wholly over an RGB u8 source. */
K_FN void warp_rgb_run(u8 *restrict out, struct view src, const struct run_steps *steps, i64 x,
                       i64 y, ptrdiff_t channels)
{
    i32 offsets[RUN_PIXELS];
    u32 top[RUN_PIXELS], bottom[RUN_PIXELS], pixels[RUN_PIXELS];
    const u8 *origin = view_at(src, warp_whole(x), warp_whole(y));
    for (int i = 0; i < RUN_PIXELS; i++) {
        u32 across = (u32)x + steps->x_fraction[i], down = (u32)y + steps->y_fraction[i];
        u32 carries = (across < (u32)x ? 3 : 0) + (down < (u32)y ? (u32)src.at.stride : 0);
        struct warp_weights weights = warp_fixed_weights(across, down);
        offsets[i] = (i32)(steps->bytes[i] + carries);
        top[i] = weights.top;
        bottom[i] = weights.bottom;
    }

    /* Two pixels of a row become a pair of i16 for each channel. */
    __m128i pair_up = _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    __m128i start = _mm_setr_epi32(1, 1, 1, 2 * 255);
    start = _mm_slli_epi32(start, WARP_WEIGHT_BITS - 1);
    for (int i = 0; i < RUN_PIXELS; i += 4) {
        __m128i sums[4];
        __builtin_prefetch(origin + offsets[i] + 3 * (ptrdiff_t)src.at.stride);
        UNROLL
        for (int j = 0; j < 4; j++) {
            const u8 *in = origin + offsets[i + j];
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
        _mm_storeu_si128((__m128i *)((u8 *)pixels + i * channels), four);
    }
    memcpy(out, pixels, RUN_PIXELS * channels);
}

/* False if the run is not of that kind. A line lies inside a rectangle if both its ends do. */
static bool try_rgb_run(const struct task *task, const struct warp_args *args,
                        const struct run_steps *steps, int out_x, int out_y)
{
    struct view src = task->src[0];
    i64 x = warp_x(args, out_x, out_y), y = warp_y(args, out_x, out_y);
    i64 last_x = warp_x(args, out_x + RUN_PIXELS - 1, out_y);
    i64 last_y = warp_y(args, out_x + RUN_PIXELS - 1, out_y);
    if (!warp_is_fixed(args, src.at.shape) || src.at.shape.channels != 3 ||
        !warp_is_inside(src.at.shape, x, y) || !warp_is_inside(src.at.shape, last_x, last_y))
        return false;
    i64 reach = (i64)(warp_whole(last_y) - warp_whole(y)) * src.at.stride;
    if (reach > INT32_MAX / 2 || reach < INT32_MIN / 2)
        return false;
    if (task->dst.at.shape.channels == 3)
        warp_rgb_run(view_at(task->dst, out_x, out_y), src, steps, x, y, 3);
    else
        warp_rgb_run(view_at(task->dst, out_x, out_y), src, steps, x, y, 4);
    return true;
}
#else
static bool try_rgb_run(const struct task *task, const struct warp_args *args,
                        const struct run_steps *steps, int out_x, int out_y)
{
    return false;
}
#endif

/* Whether the run lies so far off one side of the source that no filter reaches it. */
static bool misses_source(struct shape source, const struct warp_args *args, int x, int y,
                          int count)
{
    i32 x0 = warp_whole(warp_x(args, x, y)), x1 = warp_whole(warp_x(args, x + count - 1, y));
    i32 y0 = warp_whole(warp_y(args, x, y)), y1 = warp_whole(warp_y(args, x + count - 1, y));
    return max_int(x0, x1) < -2 || min_int(x0, x1) > source.width || max_int(y0, y1) < -2 ||
           min_int(y0, y1) > source.height;
}

static void warp_run(const struct task *task, const struct warp_args *args, int x, int y, int count)
{
    struct view dst = task->dst, src = task->src[0];
    if (count > 1 && misses_source(src.at.shape, args, x, y, count)) {
        warp_run(task, args, x, y, 1);
        u8 *out = view_at(dst, x, y);
        size_t bytes = (size_t)pixel_bytes(dst.at.shape), total = bytes * count;
        for (; bytes < total; bytes *= 2)
            memcpy(out + bytes, out, bytes < total - bytes ? bytes : total - bytes);
    } else if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 4) {
        for (int i = x; i < x + count; i++)
            warp_pixel(view_known_as(dst, SAMPLE_U8, 4), view_known_as(src, SAMPLE_U8, 4), args, i,
                       y);
    } else if (src.at.shape.type == SAMPLE_U8 && src.at.shape.channels == 3) {
        for (int i = x; i < x + count; i++)
            warp_pixel(view_known_as(dst, SAMPLE_U8, dst.at.shape.channels),
                       view_known_as(src, SAMPLE_U8, 3), args, i, y);
    } else {
        for (int i = x; i < x + count; i++)
            warp_pixel(dst, src, args, i, y);
    }
}

void TIERED(cpu_warp)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct warp_args args = *(const struct warp_args *)kernel_args;
    struct rect rect = task->rect;
    struct run_steps steps;
    find_run_steps(&steps, &args, task->src[0].at.stride);
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        for (int x = rect.x, end = x + rect.width; x < end; x += RUN_PIXELS) {
            int count = min_int(RUN_PIXELS, end - x);
            /* A short last run overlaps the one before it. */
            if (rect.width < RUN_PIXELS ||
                !try_rgb_run(task, &args, &steps, x + count - RUN_PIXELS, y))
                warp_run(task, &args, x, y, count);
        }
    }
}
