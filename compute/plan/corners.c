#include "compute/plan/corners.h"

#include <stdlib.h>

#define DIGIT_BITS 11
#define DIGITS 3
#define BUCKETS (1 << DIGIT_BITS)

#define PEAKS_BETWEEN_CHECKS (1u << 18)
/* Fewer equal responses than this are quicker to order by comparing. */
#define MIN_RADIX_TIES 1024

struct sorting {
    const struct deadline *deadline;
    struct error *err;
};

static bool goes_on(struct sorting sorting, u32 peaks_done)
{
    return (peaks_done + 1) % PEAKS_BETWEEN_CHECKS != 0 ||
           deadline_check(sorting.deadline, sorting.err);
}

enum sort_key { BY_RESPONSE, BY_POSITION };

static u32 digit_of(struct peak peak, enum sort_key key, int digit)
{
    u32 bits = key == BY_RESPONSE ? ~key_of_float(peak.response) : peak.position;
    return bits >> (DIGIT_BITS * digit) & (BUCKETS - 1);
}

/* qsort() would take longer than a GPU takes to find them, and could not stop. It ends in `to`. */
static bool radix_sort(struct sorting sorting, struct peak *from, struct peak *to, u32 count,
                       enum sort_key key)
{
    u32 starts[DIGITS][BUCKETS] = {0};
    for (u32 i = 0; i < count; i++) {
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit][digit_of(from[i], key, digit)]++;
        if (!goes_on(sorting, i))
            return false;
    }

    for (int digit = 0; digit < DIGITS; digit++) {
        u32 start = 0;
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            u32 size = starts[digit][bucket];
            starts[digit][bucket] = start;
            start += size;
        }
        for (u32 i = 0; i < count; i++) {
            to[starts[digit][digit_of(from[i], key, digit)]++] = from[i];
            if (!goes_on(sorting, i))
                return false;
        }
        struct peak *sorted = to;
        to = from;
        from = sorted;
    }
    return true;
}

static int compare_positions(const void *a, const void *b)
{
    u32 first = ((const struct peak *)a)->position, second = ((const struct peak *)b)->position;
    return (first > second) - (first < second);
}

/* Puts equal responses in reading order, as far as the first `wanted` peaks are concerned. */
static bool break_ties(struct sorting sorting, struct peak *peaks, struct peak *spare, u32 count,
                       u32 wanted)
{
    for (u32 start = 0, end; start < wanted; start = end) {
        for (end = start; end < count && peaks[end].response == peaks[start].response; end++)
            if (!goes_on(sorting, end))
                return false;
        u32 ties = end - start;
        if (ties >= MIN_RADIX_TIES) {
            if (!radix_sort(sorting, peaks + start, spare, ties, BY_POSITION))
                return false;
            memcpy(peaks + start, spare, sizeof *peaks * min_size(ties, wanted - start));
        } else if (ties > 1) {
            qsort(peaks + start, ties, sizeof *peaks, compare_positions);
        }
    }
    return true;
}

struct buffer *corners_select(struct corners *corners, struct tally *tally,
                              const struct peaks_args *rule, int limit, struct buffer_pool *pool,
                              const struct deadline *deadline, struct error *err)
{
    corners->max_response = float_of_key(tally->greatest) + 0.0f;
    if (!isfinite(corners->max_response)) {
        set_error(err, ERR_BAD_PARAMETER,
                  "the samples are so large that the response overflows; scale them first with "
                  "convert(range=low,high)");
        return NULL;
    }
    struct peak *found = tally_peaks(tally);
    float least = peaks_floor(rule, tally->greatest);
    u32 count = 0;
    struct sorting sorting = {deadline, err};
    for (u32 i = 0; i < tally->count; i++) {
        if (found[i].response >= least)
            found[count++] = found[i];
        if (!goes_on(sorting, i))
            return NULL;
    }

    struct buffer *storage = buffer_new(pool, sizeof *found * count, err);
    if (!storage)
        return NULL;
    struct peak *sorted = (struct peak *)storage->data;
    corners->truncated = count > (u32)limit;
    corners->count = corners->truncated ? limit : (int)count;
    if (!radix_sort(sorting, found, sorted, count, BY_RESPONSE) ||
        !break_ties(sorting, sorted, found, count, (u32)corners->count)) {
        buffer_release(storage);
        return NULL;
    }
    if (corners->truncated) { /* The rest need not be kept while the answer is sent. */
        struct bytes kept = {memcpy(found, sorted, sizeof *found * limit), sizeof *found * limit};
        buffer_release(storage);
        storage = buffer_copy(pool, kept, err);
    }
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
        struct peak peak = corners->peaks[i];
        int x = (int)(peak.position & 0xffff) + (int)lroundf(peak.offset_x);
        int y = (int)(peak.position >> 16) + (int)lroundf(peak.offset_y);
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
