#include "compute/paint/region.h"

#include <stdlib.h>

#include "compute/plan/run.h"
#include "kernels/maths/pixel.h"

#define BAND_ROWS 64
#define RUNS_BETWEEN_CHECKS 4096

enum mark { MARK_UNLIKE, MARK_LIKE, MARK_FILLED = UINT8_MAX };

/* Filled pixels of one row, whose neighbours above and below are yet to be looked at. */
struct row_run {
    uint16_t y, start, end;
};

struct search {
    struct plan *plan;
    struct pixel seed; /* Premultiplied. */
    float tolerance;
    struct image marks; /* Written a band at a time. */
    bool has_band[MAX_SIDE / BAND_ROWS + 1];
    struct rect bounds;
    struct row_run *runs;
    size_t run_count, run_capacity;
};

static struct pixel pixel_at(const struct image *image, int x, int y)
{
    return premultiply(
        load_pixel(image_at(image, 0, y), x, image->shape.type, image->shape.channels));
}

static bool is_near(struct pixel a, struct pixel b, float tolerance)
{
    return (fabsf(a.r - b.r) <= tolerance) & (fabsf(a.g - b.g) <= tolerance) &
           (fabsf(a.b - b.b) <= tolerance) & (fabsf(a.a - b.a) <= tolerance);
}

/* Marks the band that holds row `y`, unless that has been done. */
static bool mark_band(struct search *self, int y, struct error *err)
{
    if (self->has_band[y / BAND_ROWS])
        return true;
    self->has_band[y / BAND_ROWS] = true;
    const struct step *step = self->plan->current.step;
    struct rect band = rect_intersect(shape_rect(step->shape),
                                      make_rect(0, y - y % BAND_ROWS, MAX_SIDE, BAND_ROWS));
    struct image pixels;
    if (!deadline_check(self->plan->env.deadline, err) ||
        !plan_read(self->plan, step, band, &pixels, err))
        return false;
    struct pixel seed = self->seed;
    float tolerance = self->tolerance;
    const struct image local = pixels;
    for (int row = 0; row < band.height; row++) {
        uint8_t *marks = image_at(&self->marks, 0, band.y + row);
        for (int x = 0; x < band.width; x++)
            marks[x] = is_near(pixel_at(&local, x, row), seed, tolerance) ? MARK_LIKE : MARK_UNLIKE;
    }
    image_release(&pixels);
    return true;
}

static bool push_run(struct search *self, struct row_run run, struct error *err)
{
    if (self->run_count == self->run_capacity) {
        size_t more = max_size(self->run_capacity, KIB);
        if (!plan_charge(self->plan, more * sizeof run, err))
            return false;
        struct row_run *runs = realloc(self->runs, (self->run_capacity + more) * sizeof run);
        if (!runs)
            return fail_no_memory(err);
        self->runs = runs;
        self->run_capacity += more;
    }
    self->runs[self->run_count++] = run;
    return true;
}

/* Fills every run of like pixels in row `y` that meets the columns from `start` up to `end`. */
static bool fill_runs(struct search *self, int y, int start, int end, struct error *err)
{
    struct shape shape = self->marks.shape;
    if (!shape_holds(shape, start, y))
        return true;
    if (!mark_band(self, y, err))
        return false;
    uint8_t *marks = image_at(&self->marks, 0, y);
    for (int x = start; x < end; x++) {
        if (marks[x] != MARK_LIKE)
            continue;
        int left = x;
        while (left > 0 && marks[left - 1] == MARK_LIKE)
            left--;
        while (x < shape.width && marks[x] == MARK_LIKE)
            x++;
        memset(marks + left, MARK_FILLED, (size_t)(x - left));
        self->bounds = rect_union(self->bounds, make_rect(left, y, x - left, 1));
        if (!push_run(self, (struct row_run){(uint16_t)y, (uint16_t)left, (uint16_t)x}, err))
            return false;
    }
    return true;
}

static bool fill_from(struct search *self, int x, int y, struct error *err)
{
    bool ok = fill_runs(self, y, x, x + 1, err);
    for (size_t turn = 1; ok && self->run_count; turn++) {
        struct row_run run = self->runs[--self->run_count];
        ok = fill_runs(self, run.y - 1, run.start, run.end, err) &&
             fill_runs(self, run.y + 1, run.start, run.end, err) &&
             (turn % RUNS_BETWEEN_CHECKS || deadline_check(self->plan->env.deadline, err));
    }
    return ok;
}

static void clear_unfilled(const struct image *marks, struct rect bounds)
{
    for (int y = bounds.y; y < bounds.y + bounds.height; y++) {
        uint8_t *row = image_at(marks, bounds.x, y);
        for (int x = 0; x < bounds.width; x++)
            row[x] = row[x] == MARK_FILLED ? MARK_FILLED : MARK_UNLIKE;
    }
}

bool region_find(struct plan *plan, int x, int y, float tolerance, struct region *region,
                 struct error *err)
{
    struct search search = {plan, .tolerance = tolerance + SAME_LEVEL};
    struct shape shape = {plan_shape(plan).width, plan_shape(plan).height, 1, SAMPLE_U8};
    if (!plan_read_pixel(plan, x, y, &search.seed, err) ||
        !plan_charge(plan, shape_bytes(shape), err) ||
        !image_new(&search.marks, plan->env.pool, shape, err))
        return false;
    search.seed = premultiply(search.seed);
    *region = (struct region){0};
    if (fill_from(&search, x, y, err)) {
        clear_unfilled(&search.marks, search.bounds);
        *region = (struct region){source_of_image(&search.marks, err), search.bounds};
    }
    free(search.runs);
    plan_refund(plan, search.run_capacity * sizeof *search.runs);
    image_release(&search.marks);
    return region->mask;
}
