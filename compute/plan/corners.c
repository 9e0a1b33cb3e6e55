#include "compute/plan/corners.h"

#include <stdlib.h>

#define DIGIT_BITS 11
#define DIGITS 3
#define BUCKETS (1 << DIGIT_BITS)

static u32 digit_of(struct peak peak, int digit)
{
    return ~ordered_bits(peak.response) >> (DIGIT_BITS * digit) & (BUCKETS - 1);
}

/* A radix sort, as qsort() would take longer than a GPU takes to find them. It ends in `to`. */
static void sort_by_response(struct peak *from, struct peak *to, u32 count)
{
    u32 starts[DIGITS][BUCKETS] = {0};
    for (u32 i = 0; i < count; i++)
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit][digit_of(from[i], digit)]++;

    for (int digit = 0; digit < DIGITS; digit++) {
        u32 start = 0;
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            u32 size = starts[digit][bucket];
            starts[digit][bucket] = start;
            start += size;
        }
        for (u32 i = 0; i < count; i++)
            to[starts[digit][digit_of(from[i], digit)]++] = from[i];
        struct peak *sorted = to;
        to = from;
        from = sorted;
    }
}

static int compare_positions(const void *a, const void *b)
{
    u32 first = ((const struct peak *)a)->position, second = ((const struct peak *)b)->position;
    return (first > second) - (first < second);
}

/* Puts equal responses in reading order, as far as the first `wanted` peaks are concerned. */
static void break_ties(struct peak *peaks, u32 count, u32 wanted)
{
    for (u32 start = 0, end; start < wanted; start = end) {
        for (end = start + 1; end < count && peaks[end].response == peaks[start].response;)
            end++;
        if (end - start > 1)
            qsort(peaks + start, end - start, sizeof *peaks, compare_positions);
    }
}

struct buffer *corners_select(struct corners *corners, struct tally *tally,
                              const struct peaks_args *rule, int limit, struct buffer_pool *pool,
                              struct error *err)
{
    corners->max_response = from_ordered_bits(tally->greatest) + 0.0f;
    if (!isfinite(corners->max_response)) {
        set_error(err, ERR_BAD_PARAMETER,
                  "harris: the samples are so large that the response overflows; scale them first "
                  "with convert(range=low,high)");
        return NULL;
    }
    struct peak *found = tally_peaks(tally);
    float least = peaks_floor(rule, tally->greatest);
    u32 count = 0;
    for (u32 i = 0; i < tally->count; i++)
        if (found[i].response >= least)
            found[count++] = found[i];

    struct buffer *storage = buffer_new(pool, sizeof *found * count, err);
    if (!storage)
        return NULL;
    struct peak *sorted = (struct peak *)storage->data;
    corners->truncated = count > (u32)limit;
    corners->count = corners->truncated ? limit : (int)count;
    corners->peaks = sorted;
    sort_by_response(found, sorted, count);
    break_ties(sorted, count, (u32)corners->count);
    return storage;
}

bool corners_draw(const struct corners *corners, struct image *image,
                  const struct deadline *deadline, struct error *err)
{
    struct view view = {image->pixels, {image->shape, 0, 0, (i32)image->stride}};
    /* Large enough to be seen when the whole picture is on a screen. */
    int stroke = clamp_int(max_int(corners->width, corners->height) / 1000, 1, 4);
    int outer = 4 * stroke, inner = outer - stroke;
    for (int i = 0; i < corners->count; i++) {
        if (i % 4096 == 0 && !deadline_check(deadline, err))
            return false;
        int x = (int)(corners->peaks[i].position & 0xffff),
            y = (int)(corners->peaks[i].position >> 16);
        for (int dy = -outer; dy <= outer; dy++) {
            for (int dx = -outer; dx <= outer; dx++) {
                int square = dx * dx + dy * dy;
                bool in_ring = square > inner * (inner + 1) && square <= outer * (outer + 1);
                if ((in_ring || square < stroke * stroke) &&
                    shape_holds(image->shape, x + dx, y + dy))
                    view_store(view, x + dx, y + dy, make_pixel(1, 0, 0, 1));
            }
        }
    }
    return true;
}
