#include "compute/plan/strips.h"

#include <stdlib.h>

/* Of the widest step in a strip: a few such fit an L2 cache. */
#define STRIP_BYTES (256 * KIB)
#define PROBE_SIDE 8
/* Rows that two strips may both compute. */
#define MAX_SHARED_ROWS 32
/* Of a streamed step, for the least strip. Each thread holds that much, and cannot stop in it. */
#define MAX_STREAMED_BYTES (16 * MIB)
/* How many times longer than what it shares with its neighbour a strip's side should be. */
#define SIDE_PER_SHARED 16
#define TALL_STRIP_ROWS 192
/* Shorter runs of memory are read much more slowly. */
#define MIN_COLUMNS 512
/* The deadline is checked between strips. */
#define MAX_STRIP_SECONDS 0.05
/* Less work than this is done before other threads would have woken. */
#define MIN_PARALLEL_SECONDS 300e-6

/* What the steps of one pass add up to. */
struct survey {
    const struct demand *demands;
    struct strips *strips;
    int pass;         /* Its step's index. */
    struct rect rect; /* What it makes. */
    bool streams, turns;
    /* The most that two strips both read, in the pass's rows and columns. */
    double shared_rows, shared_columns;
    double pixel_bytes; /* The most that one of its pixels takes in any step. */
    double seconds;
};

/* What a small strip, and its neighbours below and to the right, need of some step. */
struct probe {
    struct rect first, below, right;
    struct rect least; /* Likewise the smallest strip that a pass may be cut into. */
};

static double area(struct rect rect)
{
    return (double)rect.width * rect.height;
}

static void survey_step(struct survey *survey, const struct step *step, struct probe probe)
{
    struct rect whole = survey->demands[step->index].rect;
    if (rect_is_empty(probe.least)) /* This is the pass's own step, or lies off its middle row. */
        probe.least =
            make_rect(whole.x, whole.y + whole.height / 2, min_int(whole.width, MIN_COLUMNS), 1);
    survey->seconds += step_seconds(step, whole).cpu;
    survey->pixel_bytes =
        fmax(survey->pixel_bytes, (double)step_bytes(step, whole) / area(survey->rect));

    for (int i = 0; i < TASK_INPUTS; i++) {
        if (rect_is_empty(step_needs(step, whole, i)))
            continue;
        const struct step *input = step->inputs[i];
        struct demand demand = survey->demands[input->index];
        struct probe needs = {step_needs(step, probe.first, i), step_needs(step, probe.below, i),
                              step_needs(step, probe.right, i), step_needs(step, probe.least, i)};
        double rows = (double)rect_intersect(needs.first, needs.below).height *
                      survey->rect.height / demand.rect.height;
        double columns = (double)rect_intersect(needs.first, needs.right).width *
                         survey->rect.width / demand.rect.width;
        survey->turns |= needs.below.x != needs.first.x;
        survey->shared_rows = fmax(survey->shared_rows, rows);
        survey->shared_columns = fmax(survey->shared_columns, columns);

        struct strips *read = &survey->strips[input->index];
        read->last_pass = max_int(read->last_pass, survey->pass);
        if (read->role == STRIPS_PASS && demand.readers == 1 && rows <= MAX_SHARED_ROWS &&
            step_bytes(input, needs.least) <= MAX_STREAMED_BYTES && !step->kernel->slants) {
            read->role = STRIPS_STREAMED;
            survey->streams = true;
            survey_step(survey, input, needs);
        }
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
    int across = divide_up(rect.width, pass->columns);
    return rect_intersect(rect, make_rect(rect.x + index % across * pass->columns,
                                          rect.y + index / across * pass->rows, pass->columns,
                                          pass->rows));
}

static int choose_rows(const struct survey *survey)
{
    struct rect rect = survey->rect;
    /* Kernels that start each strip by reading its margin want it tall. */
    double for_margins =
        fmin(SIDE_PER_SHARED * survey->shared_rows, fmax(TALL_STRIP_ROWS, 2 * survey->shared_rows));
    double rows = fmax(for_margins, fmax(STRIP_BYTES / (survey->pixel_bytes * rect.width), 4));
    if (survey->turns) /* Its height is the length of the runs of memory that it reads. */
        rows = fmax(rows, TALL_STRIP_ROWS);
    rows = fmin(rows, MAX_STRIP_SECONDS / (survey->seconds + 1e-9) * rect.height);
    return (int)fmin(fmax(rows, 1), rect.height);
}

/* A strip that had to be too tall for the cache is made narrow instead. */
static int choose_columns(const struct survey *survey, int rows)
{
    int width = survey->rect.width;
    if (!survey->streams)
        return width;
    double columns = fmax(STRIP_BYTES / (survey->pixel_bytes * rows),
                          fmax(SIDE_PER_SHARED * survey->shared_columns, MIN_COLUMNS));
    return (int)round_up((size_t)divide_up(width, (int)fmax(width / columns, 1)), 64);
}

static void lay_out_pass(const struct step *step, const struct demand *demands,
                         struct strips *strips, int threads)
{
    struct rect rect = demands[step->index].rect;
    struct survey survey = {demands, strips, step->index, rect};
    int x = rect.x + rect.width / 2, y = rect.y + rect.height / 2, side = PROBE_SIDE;
    survey_step(&survey, step,
                (struct probe){rect_intersect(rect, make_rect(x - side, y - side, side, side)),
                               rect_intersect(rect, make_rect(x - side, y, side, side)),
                               rect_intersect(rect, make_rect(x, y - side, side, side))});

    struct strips *pass = &strips[step->index];
    pass->threads = survey.seconds < MIN_PARALLEL_SECONDS ? 1 : threads;
    int rows = choose_rows(&survey);
    pass->columns = choose_columns(&survey, rows);
    int across = divide_up(rect.width, pass->columns);
    size_t count = round_up((size_t)across * divide_up(rect.height, rows), pass->threads);
    pass->rows = divide_up(rect.height, divide_up((int)count, across));
    pass->count = across * divide_up(rect.height, pass->rows);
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
