#include "kernels/maths/warp.h"
#include "kernels/cpu/vector.h"
#include "kernels/host/kernels.h"

#define RUN_PIXELS 64

#if VECTOR_BYTES
/* A run of pixels that all lie wholly over an RGB u8 source. */
K_FN void warp_rgb_run(u8 *restrict out, struct view src, const struct warp_args *args, i64 x,
                       i64 y, ptrdiff_t channels)
{
    i32 offsets[RUN_PIXELS];
    u32 top[RUN_PIXELS], bottom[RUN_PIXELS], pixels[RUN_PIXELS];
    const u8 *origin = view_at(src, warp_whole(x), warp_whole(y));
    u64 across = (u32)x, down = (u32)y;
    for (int i = 0; i < RUN_PIXELS; i++, across += (u64)args->xx, down += (u64)args->yx) {
        struct warp_weights weights = warp_fixed_weights((u32)across, (u32)down);
        offsets[i] = (i32)(down >> 32) * src.at.stride + (i32)(across >> 32) * 3;
        top[i] = weights.top;
        bottom[i] = weights.bottom;
    }

    /* Two pixels of a row become a pair of i16 for each channel. */
    __m128i pair_up = _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    __m128i start = _mm_setr_epi32(1, 1, 1, 2 * 255);
    start = _mm_slli_epi32(start, WARP_WEIGHT_BITS - 1);
    for (int i = 0; i < RUN_PIXELS; i += 4) {
        __m128i sums[4];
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
static bool try_rgb_run(const struct task *task, const struct warp_args *args, int out_x, int out_y)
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
        warp_rgb_run(view_at(task->dst, out_x, out_y), src, args, x, y, 3);
    else
        warp_rgb_run(view_at(task->dst, out_x, out_y), src, args, x, y, 4);
    return true;
}
#else
static bool try_rgb_run(const struct task *task, const struct warp_args *args, int out_x, int out_y)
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
    } else {
        for (int i = x; i < x + count; i++)
            warp_pixel(dst, src, args, i, y);
    }
}

void TIERED(cpu_warp)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct warp_args args = *(const struct warp_args *)kernel_args;
    struct rect rect = task->rect;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        for (int x = rect.x, end = x + rect.width; x < end; x += RUN_PIXELS) {
            int count = min_int(RUN_PIXELS, end - x);
            /* A short last run overlaps the one before it. */
            if (rect.width < RUN_PIXELS || !try_rgb_run(task, &args, x + count - RUN_PIXELS, y))
                warp_run(task, &args, x, y, count);
        }
    }
}
