#include "compute/plan/strips.h"

#include <stdlib.h>

/* Of the widest step in a strip: two or three such fit an L2 cache. */
#define STRIP_BYTES (128 * KIB)
#define PROBE_ROWS 8
/* Rows that two strips may both compute, and how many times taller than that a strip should be. */
#define MAX_SHARED_ROWS 32
#define ROWS_PER_SHARED_ROW 16
#define TALL_STRIP_ROWS 192
/* The deadline is checked between strips. */
#define MAX_STRIP_SECONDS 0.05
/* Less work than this is done before other threads would have woken. */
#define MIN_PARALLEL_SECONDS 300e-6

/* What the steps of one pass add up to. */
struct survey {
    const struct demand *demands;
    struct strips *strips;
    int pass, height;    /* Its step's index, and its rows. */
    double shared_rows;  /* The most that two strips both read, in the pass's rows. */
    double bytes_in_row; /* The most that one of its rows takes in any step. */
    double seconds;
};

/* `upper` and `lower` are what two neighbouring strips need of `step`. */
static void survey_step(struct survey *survey, const struct step *step, struct rect upper,
                        struct rect lower)
{
    struct rect whole = survey->demands[step->index].rect;
    survey->seconds += step_seconds(step, whole).cpu;
    survey->bytes_in_row =
        fmax(survey->bytes_in_row, (double)step_bytes(step, whole) / survey->height);

    for (int i = 0; i < TASK_INPUTS; i++) {
        if (rect_is_empty(step_needs(step, whole, i)))
            continue;
        const struct step *input = step->inputs[i];
        struct demand demand = survey->demands[input->index];
        struct rect above = step_needs(step, upper, i), below = step_needs(step, lower, i);
        int twice = above.height + below.height - rect_union(above, below).height;
        double shared_rows = (double)twice * survey->height / demand.rect.height;

        struct strips *read = &survey->strips[input->index];
        read->last_pass = max_int(read->last_pass, survey->pass);
        if (read->role == STRIPS_PASS && demand.readers == 1 && shared_rows <= MAX_SHARED_ROWS) {
            read->role = STRIPS_STREAMED;
            survey_step(survey, input, above, below);
        }
        survey->shared_rows = fmax(survey->shared_rows, shared_rows);
    }
}

size_t strip_buffer_bytes(const struct step *step, struct rect rect)
{
    return round_up(step_bytes(step, rect) + BUFFER_SLACK, 64);
}

/* The streamed inputs lie one after another. Past them works whichever step is being made. */
static size_t work_bytes(const struct strips *strips, const struct step *step, struct rect rect)
{
    if (!step->kernel)
        return 0;
    struct task task = step_task(step, rect);
    size_t inputs = 0,
           beyond = step->kernel->scratch ? step->kernel->scratch(&task, step->args) : 0;
    for (int i = 0; i < TASK_INPUTS; i++) {
        struct rect part = step_needs(step, rect, i);
        if (rect_is_empty(part) || strips[step->inputs[i]->index].role != STRIPS_STREAMED)
            continue;
        inputs += strip_buffer_bytes(step->inputs[i], part);
        beyond = max_size(beyond, work_bytes(strips, step->inputs[i], part));
    }
    return inputs + beyond;
}

struct rect strip_rect(const struct strips *pass, struct rect rect, int index)
{
    return rect_intersect(rect,
                          make_rect(rect.x, rect.y + index * pass->rows, rect.width, pass->rows));
}

static int choose_rows(const struct survey *survey)
{
    /* Kernels that start each strip by reading its margin want it tall, cache or not. */
    double for_margins = fmin(ROWS_PER_SHARED_ROW * survey->shared_rows,
                              fmax(TALL_STRIP_ROWS, 2 * survey->shared_rows));
    double rows = fmax(for_margins, fmax(STRIP_BYTES / survey->bytes_in_row, 4));
    rows = fmin(rows, MAX_STRIP_SECONDS / (survey->seconds + 1e-9) * survey->height);
    return (int)fmin(fmax(rows, 1), survey->height);
}

static void lay_out_pass(const struct step *step, const struct demand *demands,
                         struct strips *strips, int threads)
{
    struct rect rect = demands[step->index].rect;
    struct survey survey = {demands, strips, step->index, rect.height};
    int middle = rect.y + rect.height / 2;
    survey_step(
        &survey, step,
        rect_intersect(rect, make_rect(rect.x, middle - PROBE_ROWS, rect.width, PROBE_ROWS)),
        rect_intersect(rect, make_rect(rect.x, middle, rect.width, PROBE_ROWS)));

    struct strips *pass = &strips[step->index];
    pass->threads = survey.seconds < MIN_PARALLEL_SECONDS ? 1 : threads;
    size_t count = round_up((size_t)divide_up(rect.height, choose_rows(&survey)), pass->threads);
    pass->rows = divide_up(rect.height, (int)count);
    pass->count = divide_up(rect.height, pass->rows);
    for (int i = 0; i < pass->count; i++)
        pass->work_bytes =
            max_size(pass->work_bytes, work_bytes(strips, step, strip_rect(pass, rect, i)));
    pass->work_bytes = round_up(pass->work_bytes, 64);
}

struct strips *plan_strips(const struct plan *plan, const struct step *result,
                           const struct demand *demands, int threads)
{
    struct strips *strips = calloc(plan->step_count, sizeof *strips);
    if (!strips)
        return NULL;
    for (int index = 0; index < plan->step_count; index++) {
        const struct source *source = plan->steps[index]->source;
        /* One that cannot be read in parts will be present, even if it is not decoded yet. */
        bool present = source && (!source->class->read || source->class->image(source));
        if (demands[index].readers)
            strips[index].role = present ? STRIPS_PRESENT : STRIPS_PASS;
    }
    strips[result->index].last_pass = INT_MAX;
    for (int index = plan->step_count - 1; index >= 0; index--)
        if (strips[index].role == STRIPS_PASS)
            lay_out_pass(plan->steps[index], demands, strips, threads);
    return strips;
}
