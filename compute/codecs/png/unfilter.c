/*
 * A byte depends on the pixel to its left, so a row cannot fill a vector. A diagonal can: each
 * lane takes a row, one pixel behind the lane above it.
 */
#include "compute/codecs/png/unfilter.h"

#include <stdbool.h>

#include "compute/codecs/png/format.h"

/* Whichever of the three is nearest to left + up - corner. */
static inline int paeth(int left, int up, int corner)
{
    int low = left < up ? left : up, high = left < up ? up : left;
    int to_low = high - corner, to_high = corner - low;
    int unless_low = 2 * to_high <= to_low ? high : corner;
    return 2 * to_low <= to_high ? low : unless_low;
}

/* Bytes `from` up to `end` of a line's row. */
static void unfilter_part(uint8_t *line, size_t line_size, size_t from, size_t end, size_t step)
{
    uint8_t *row = line + 1;
    const uint8_t *above = row - line_size;
    size_t i = from;
    switch (line[0]) {
    case FILTER_SUB:
        for (i = max_size(i, step); i < end; i++)
            row[i] += row[i - step];
        break;
    case FILTER_UP:
        for (; i < end; i++)
            row[i] += above[i];
        break;
    case FILTER_AVERAGE:
        for (; i < end; i++)
            row[i] += ((i < step ? 0 : row[i - step]) + above[i]) / 2;
        break;
    case FILTER_PAETH:
        for (; i < end; i++)
            row[i] += i < step ? above[i] : paeth(row[i - step], above[i], above[i - step]);
        break;
    }
}

#if defined(__SSE2__)
#include <emmintrin.h>

#define LANES UNFILTER_ROWS

/* Each lane's filter. None, Sub and Up are Paeth's predictor with some neighbours taken as zero. */
struct masks {
    __m128i left, up, corner, average;
};

/* Lane r is the byte r strides after `first`. */
static __m128i gather(const uint8_t *first, size_t stride)
{
    uint8_t bytes[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        bytes[lane] = first[lane * stride];
    return _mm_loadu_si128((const __m128i *)bytes);
}

static struct masks masks_of(__m128i filters)
{
    __m128i is_paeth = _mm_cmpeq_epi8(filters, _mm_set1_epi8(FILTER_PAETH));
    return (struct masks){
        .left = is_paeth | _mm_cmpeq_epi8(filters, _mm_set1_epi8(FILTER_SUB)),
        .up = is_paeth | _mm_cmpeq_epi8(filters, _mm_set1_epi8(FILTER_UP)),
        .corner = is_paeth,
        .average = _mm_cmpeq_epi8(filters, _mm_set1_epi8(FILTER_AVERAGE)),
    };
}

/* `b` where it is at least twice `a`, and else 0. */
static inline __m128i if_double(__m128i a, __m128i b)
{
    return b & _mm_cmpeq_epi8(_mm_subs_epu8(a, _mm_subs_epu8(b, a)), _mm_setzero_si128());
}

static inline __m128i paeth_lanes(__m128i left, __m128i up, __m128i corner)
{
    __m128i to_low = _mm_subs_epu8(_mm_max_epu8(left, up), corner);
    __m128i to_high = _mm_subs_epu8(corner, _mm_min_epu8(left, up));
    return _mm_add_epi8(_mm_sub_epi8(corner, if_double(to_low, to_high)),
                        if_double(to_high, to_low));
}

static inline __m128i predict(const struct masks *masks, __m128i left, __m128i up, __m128i corner)
{
    __m128i average = _mm_sub_epi8(_mm_avg_epu8(left, up), (left ^ up) & _mm_set1_epi8(1));
    return paeth_lanes(left & masks->left, up & masks->up, corner & masks->corner) |
           (average & masks->average);
}

/* Interleaves the first half of the vectors with the second. Four times over, that transposes. */
static inline void interleave(__m128i *restrict to, const __m128i *from)
{
#pragma GCC unroll 8
    for (int i = 0; i < LANES / 2; i++) {
        to[2 * i] = _mm_unpacklo_epi8(from[i], from[i + LANES / 2]);
        to[2 * i + 1] = _mm_unpackhi_epi8(from[i], from[i + LANES / 2]);
    }
}

static inline void transpose(__m128i *to, const __m128i *from)
{
    __m128i a[LANES], b[LANES];
    interleave(a, from);
    interleave(b, a);
    interleave(a, b);
    interleave(to, a);
}

/* `blocks` of LANES diagonals, from the one whose top is at `top`. All to their left is done. */
static void unfilter_diagonals(uint8_t *top, size_t line_size, size_t blocks, size_t step,
                               struct masks masks)
{
    size_t slant = line_size - step;
    __m128i made[LANES], ups[LANES]; /* The latest diagonals, and the bytes above them: rings. */
    for (size_t back = 1; back <= step; back++) {
        made[LANES - back] = gather(top - back, slant);
        ups[LANES - back] = gather(top - back - line_size, slant);
    }
    for (; blocks > 0; blocks--, top += LANES) {
        __m128i rows[LANES], residuals[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            rows[lane] = _mm_loadu_si128((const __m128i *)(top + lane * slant));
        transpose(residuals, rows);
        for (size_t i = 0; i < LANES; i++) {
            __m128i left = made[(i - step) % LANES], corner = ups[(i - step) % LANES];
            ups[i] = _mm_slli_si128(left, 1) | _mm_cvtsi32_si128((top - line_size)[i]);
            made[i] = _mm_add_epi8(residuals[i], predict(&masks, left, ups[i], corner));
        }
        transpose(rows, made);
        for (size_t lane = 0; lane < LANES; lane++)
            _mm_storeu_si128((__m128i *)(top + lane * slant), rows[lane]);
    }
}

/* False, with nothing done, if the rows are too short or none of them looks to the left. */
static bool unfilter_together(uint8_t *lines, size_t line_size, size_t step)
{
    struct masks masks = masks_of(gather(lines, line_size));
    size_t size = line_size - 1, start = LANES * step;
    if (size < start || !_mm_movemask_epi8(masks.left | masks.average))
        return false;
    size_t blocks = (size - start) / LANES, end = start + blocks * LANES;
    for (size_t lane = 0; lane < LANES; lane++)
        unfilter_part(lines + lane * line_size, line_size, 0, start - lane * step, step);
    unfilter_diagonals(lines + 1 + start, line_size, blocks, step, masks);
    for (size_t lane = 0; lane < LANES; lane++)
        unfilter_part(lines + lane * line_size, line_size, end - lane * step, size, step);
    return true;
}
#else
static bool unfilter_together(uint8_t *lines, size_t line_size, size_t step)
{
    return false;
}
#endif

void png_unfilter(uint8_t *lines, size_t line_size, int count, size_t step)
{
    for (; count > 0; count -= UNFILTER_ROWS, lines += UNFILTER_ROWS * line_size) {
        if (count >= UNFILTER_ROWS && unfilter_together(lines, line_size, step))
            continue;
        for (int i = 0; i < count && i < UNFILTER_ROWS; i++)
            unfilter_part(lines + (size_t)i * line_size, line_size, 0, line_size - 1, step);
    }
}
