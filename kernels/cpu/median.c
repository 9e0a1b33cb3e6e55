#include "kernels/maths/median.h"
#include "kernels/cpu/keys.h"
#include "kernels/cpu/window.h"
#include "kernels/host/kernels.h"

#define KEYS key_vector
#define KEYS_MIN keys_min
#define KEYS_MAX keys_max
#define KEYS_OTHER keys_other
#include "kernels/maths/median_network.h"

K_FN void median_by_network(const struct key_band *band, const u8 *const *ring, int top, int radius,
                            int type)
{
    const u8 *next_in = band_input_row(band, top + MEDIAN_ROWS);
    const u8 *next_out = band_output_row(band, top);
    ptrdiff_t in_stride = band->task->src[0].at.stride, out_stride = band->task->dst.at.stride;
    ptrdiff_t side = 2 * radius + 1, step = pixel_bytes(band->task->dst.at.shape);
    ptrdiff_t bytes = band->bytes, pitch = band->pitch;
    u8 *out = band_spare(band, 0);
    for (ptrdiff_t at = 0; at < bytes; at += sizeof(key_vector)) {
        key_vector rows[(MEDIAN_ROWS + 2 * MEDIAN_NETWORK_RADIUS) * MEDIAN_NETWORK_SIDE];
        key_vector medians[MEDIAN_ROWS];
        UNROLL
        for (int y = 0; y < MEDIAN_ROWS + 2 * radius; y++) {
            UNROLL
            for (int x = 0; x < side; x++)
                rows[y * side + x] = *(const key_vector *)(ring[y] + at + x * step);
        }
        UNROLL
        for (int y = 0; y < MEDIAN_ROWS; y++) {
            band_prefetch(next_in + y * in_stride + at);
            band_prefetch(next_out + y * out_stride + at);
        }
        median_network(medians, rows, radius, type);
        UNROLL
        for (int y = 0; y < MEDIAN_ROWS; y++)
            *(key_vector *)(out + y * pitch + at) = medians[y];
    }
}

/* From the highest bit down, a bit stays set unless most of the window is below the key so far. */
K_FN void median_by_counting(const struct key_band *band, const u8 *const *ring, u8 *out, int type)
{
    ptrdiff_t side = 2 * band->radius + 1, step = pixel_bytes(band->task->dst.at.shape);
    key_vector majority = keys_all((u32)median_rank(band->radius) + 1, type);
    for (ptrdiff_t at = 0; at < band->bytes; at += KEY_BLOCK * sizeof(key_vector)) {
        key_vector medians[KEY_BLOCK] = {0};
        for (int shift = key_bits(type) - 1; shift >= 0; shift--) {
            key_vector bit = keys_all(1u << shift, type), below[KEY_BLOCK] = {0};
            for (int y = 0; y < side; y++)
                for (int x = 0; x < side; x++) {
                    const key_vector *keys = (const key_vector *)(ring[y] + at + x * step);
                    /* No count passes 255, so the lowest byte of each key is enough for it. */
                    UNROLL
                    for (int i = 0; i < KEY_BLOCK; i++)
                        below[i] -= keys_below(keys[i], medians[i] | bit, type);
                }
            UNROLL
            for (int i = 0; i < KEY_BLOCK; i++)
                medians[i] |= keys_below(below[i] & keys_all(255, type), majority, type) & bit;
        }
        memcpy(out + at, medians, sizeof medians);
    }
}

/* Makes MEDIAN_ROWS rows, in the band's spare lines. */
K_FN void median_rows(const struct key_band *band, const u8 *const *ring, int top, int type)
{
    if (band->radius == 1)
        median_by_network(band, ring, top, 1, type);
    else if (band->radius == 2)
        median_by_network(band, ring, top, 2, type);
    else
        for (int y = 0; y < MEDIAN_ROWS; y++)
            median_by_counting(band, ring + y, band_spare(band, y), type);
}

static void median_of_lines(const struct task *task, int radius, void *scratch)
{
    struct rect rect = task->rect;
    for (int x = rect.x, bottom = rect.y + rect.height; x < rect.x + rect.width;) {
        struct key_band band =
            band_open(task, x, radius, MEDIAN_ROWS, median_lines(radius), scratch);
        for (int y = rect.y; y < bottom; y += MEDIAN_ROWS) {
            const u8 *ring[MEDIAN_ROWS + 2 * WINDOW_MAX_RADIUS];
            band_load(&band, y, ring);
            UNROLL
            for (int type = SAMPLE_U8; type <= SAMPLE_F32; type++)
                if (type == task->dst.at.shape.type)
                    median_rows(&band, ring, y, type);
            for (int i = 0; i < min_int(MEDIAN_ROWS, bottom - y); i++)
                band_store(&band, y + i, band_spare(&band, i));
        }
        x += band.rect.width;
    }
}

#if VECTOR_BYTES
#define PARTS (256 / VECTOR_BYTES)
/* From here on, histograms are faster than the other ways. */
#define HISTOGRAM_RADIUS (VECTOR_BYTES == 64 ? 4 : 3)

/* For each level, how many samples are no greater. A window has too few to overflow a byte. */
struct cumulative {
    key_vector part[PARTS];
};

/* `steps` is 256 zeros and then as many ones, so it holds the histogram of any one sample. */
K_FN const struct cumulative *of_sample(const u8 *steps, int level)
{
    return (const struct cumulative *)(steps + 256 - level);
}

K_FN void add(struct cumulative *sum, const struct cumulative *more)
{
    UNROLL
    for (int i = 0; i < PARTS; i++)
        sum->part[i] += more->part[i];
}

K_FN void exchange(struct cumulative *sum, const struct cumulative *in,
                   const struct cumulative *out)
{
    UNROLL
    for (int i = 0; i < PARTS; i++)
        sum->part[i] += in->part[i] - out->part[i];
}

K_FN int count_high_bits(const struct cumulative *counts)
{
    int count = 0;
    UNROLL
    for (int i = 0; i < PARTS; i++)
#if VECTOR_BYTES == 64
        count += __builtin_popcountll(_mm512_movepi8_mask((vector)counts->part[i]));
#else
        count += __builtin_popcount((u32)_mm256_movemask_epi8((vector)counts->part[i]));
#endif
    return count;
}

/*
 * One channel of a band, in time that does not grow with the radius. Each column has a histogram
 * that slides down, and the window's slides along them. That one starts so high that a level's high
 * bit is set from the median on.
 */
static void median_of_histograms(const struct task *task, struct rect band, int c, int radius,
                                 const u8 *steps, struct cumulative *restrict columns)
{
    static const struct cumulative none;
    struct view src = task->src[0];
    struct shape shape = src.at.shape;
    int side = 2 * radius + 1, count = band.width + 2 * radius, offsets[MEDIAN_BAND_COLUMNS];
    for (int i = 0; i < count; i++) {
        offsets[i] =
            (clamp_int(band.x - radius + i, 0, shape.width - 1) - band.x) * shape.channels + c;
        columns[i] = none;
    }
    /* The row above the first window's is never read: the top one stands in for it. */
    int top = max_int(band.y - radius, 0);
    for (int y = band.y - radius - 1; y < band.y + radius; y++) {
        const u8 *row = view_at(src, band.x, clamp_int(y, top, shape.height - 1));
        for (int i = 0; i < count; i++)
            add(&columns[i], of_sample(steps, row[offsets[i]]));
    }

    for (int y = band.y; y < band.y + band.height; y++) {
        const u8 *entering = view_at(src, band.x, min_int(y + radius, shape.height - 1));
        const u8 *leaving = view_at(src, band.x, max_int(y - radius - 1, top));
        u8 *out = view_at(task->dst, band.x, y) + c;
        struct cumulative window;
        UNROLL
        for (int i = 0; i < PARTS; i++)
            window.part[i] = none.part[i] + (u8)(127 - median_rank(radius));
        for (int i = 0; i < count; i++) {
            exchange(&columns[i], of_sample(steps, entering[offsets[i]]),
                     of_sample(steps, leaving[offsets[i]]));
            exchange(&window, &columns[i], i >= side ? &columns[i - side] : &none);
            if (i >= side - 1) {
                *out = (u8)(256 - count_high_bits(&window));
                out += shape.channels;
            }
        }
    }
}

static void median_of_bytes(const struct task *task, int radius, void *scratch)
{
    u8 steps[512] = {0};
    memset(steps + 256, 1, 256);
    struct rect rect = task->rect;
    for (int x = rect.x, width = MEDIAN_BAND_COLUMNS - 2 * radius; x < rect.x + rect.width;
         x += width) {
        struct rect band = rect_intersect(rect, make_rect(x, rect.y, width, rect.height));
        for (int c = 0; c < task->dst.at.shape.channels; c++)
            median_of_histograms(task, band, c, radius, steps, scratch);
    }
}
#endif

void TIERED(cpu_median)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct median_args *args = kernel_args;
#if VECTOR_BYTES
    if (task->dst.at.shape.type == SAMPLE_U8 && args->radius >= HISTOGRAM_RADIUS) {
        median_of_bytes(task, args->radius, scratch);
        return;
    }
#endif
    median_of_lines(task, args->radius, scratch);
}
