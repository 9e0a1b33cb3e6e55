#include "compute/codecs/png/filter.h"

#include <stdlib.h>

#include "compute/base/bytes.h"
#include "compute/base/inlined.h"
#include "kernels/isa.h"

static inline uint8_t distance(uint8_t a, uint8_t b)
{
    return (uint8_t)((a > b ? a : b) - (a < b ? a : b));
}

/*
 * Paeth's predictor in 8 bits, for full-width vectors. The corner can win only if it lies between
 * the other two, and its distance from the estimate is then the difference of theirs.
 */
INLINED void paeth_loop(uint8_t *restrict to, const uint8_t *row, const uint8_t *above, size_t size,
                        size_t step)
{
    for (size_t i = step; i < size; i++) {
        uint8_t left = row[i - step], up = above[i], corner = above[i - step];
        uint8_t off_left = distance(up, corner), off_up = distance(left, corner);
        uint8_t off_corner = (left < corner) == (up < corner) ? 255 : distance(off_left, off_up);
        uint8_t nearer = off_left <= off_up ? left : up;
        uint8_t off_nearer = off_left <= off_up ? off_left : off_up;
        to[i] = (uint8_t)(row[i] - (off_nearer <= off_corner ? nearer : corner));
    }
}

#if defined(__x86_64__)
__attribute__((target("avx2")))
#endif
static void
paeth_wide(uint8_t *restrict to, const uint8_t *row, const uint8_t *above, size_t size, size_t step)
{
    paeth_loop(to, row, above, size, step);
}

static void predict_from_above(uint8_t *restrict to, const uint8_t *row, const uint8_t *above,
                               size_t size, size_t step, enum png_filter filter)
{
    for (size_t i = 0; i < (filter == FILTER_UP ? size : step); i++)
        to[i] = (uint8_t)(row[i] - (filter == FILTER_AVERAGE ? above[i] / 2 : above[i]));
    if (filter == FILTER_AVERAGE)
        for (size_t i = step; i < size; i++)
            to[i] = (uint8_t)(row[i] - (row[i - step] + above[i]) / 2);
    else if (filter == FILTER_PAETH && isa_detect() >= ISA_AVX2)
        paeth_wide(to, row, above, size, step);
    else if (filter == FILTER_PAETH)
        paeth_loop(to, row, above, size, step);
}

void png_filter_row(uint8_t *restrict to, const struct image *image, int y, enum png_filter filter)
{
    size_t size = shape_row_bytes(image->shape), step = (size_t)pixel_bytes(image->shape);
    const uint8_t *row = image_at(image, 0, y);
    if (y == 0 && filter != FILTER_NONE)
        filter = FILTER_SUB;
    *to++ = (uint8_t)filter;
    if (filter == FILTER_NONE) {
        memcpy(to, row, size);
    } else if (filter == FILTER_SUB) {
        memcpy(to, row, step);
        for (size_t i = step; i < size; i++)
            to[i] = (uint8_t)(row[i] - row[i - step]);
    } else {
        predict_from_above(to, row, row - image->stride, size, step, filter);
    }
    /* Filters work byte by byte, so big-endian order can come after them. */
    if (image->shape.type == SAMPLE_U16)
        for (size_t i = 0; i < size; i += 2)
            store_be16(to + i, load_le16(to + i));
}

void png_filter_row_adaptively(uint8_t *restrict to, const struct image *image, int y)
{
    size_t size = shape_row_bytes(image->shape);
    enum png_filter best = FILTER_NONE;
    uint32_t least = UINT32_MAX;
    for (enum png_filter filter = FILTER_NONE; filter <= FILTER_PAETH; filter++) {
        png_filter_row(to, image, y, filter);
        uint32_t sum = 0;
        for (size_t i = 1; i <= size; i++)
            sum += (uint32_t)abs((int8_t)to[i]);
        if (sum < least) {
            least = sum;
            best = filter;
        }
    }
    png_filter_row(to, image, y, best);
}
