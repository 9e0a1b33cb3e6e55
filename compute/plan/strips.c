#include "compute/plan/strips.h"

#include <stdlib.h>

#include "kernels/maths/pixel.h"

/* Of the widest step in a strip: a few such fit an L2 cache. */
#define STRIP_BYTES (256 * KIB)
#define PROBE_SIDE 8
/* Rows that two strips may both compute. */
#define MAX_SHARED_ROWS 32
/* The most that a strip should take of a streamed step. Each thread holds that much. */
#define MAX_STREAMED_BYTES (4 * MIB)
/* A strip with shorter sides would spend most of its work on a resizing filter's margins. */
#define MIN_STRIP_SIDE (2 * PROBE_SIDE)
/* In pixels before for each pixel after. */
#define STEEP_REDUCTION 8
/* So that a steep reduction's memory does not grow with the number of cores. */
#define MAX_STEEP_THREADS 8
/* How many times longer than what it shares with its neighbour a strip's side should be. */
#define SIDE_PER_SHARED 16
#define TALL_STRIP_ROWS 192
/* Shorter runs of memory are read much more slowly. */
#define MIN_COLUMNS 512
/* The deadline is checked between strips. */
#define MAX_STRIP_SECONDS 0.025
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
    double remade_rows; /* Likewise of streamed steps, which both strips then compute. */
    double pixel_bytes; /* The most that one of its pixels takes in any step. */
    double seconds;
};

/* What a small strip, and its neighbours below and to the right, need of some step. */
struct probe {
    struct rect first, below, right;
    struct rect least; /* Likewise a strip of MIN_STRIP_SIDE. */
};

static double area(struct rect rect)
{
    return (double)rect.width * rect.height;
}

static bool may_stream(const struct survey *survey, const struct step *step, int input)
{
    int index = step->inputs[input]->index;
    return survey->strips[index].role != STRIPS_PRESENT && survey->demands[index].readers == 1 &&
           !step->kernel->slants;
}

/*
 * Whether `rect` of a step takes too much of some earlier step that has many times `pixels`. It is
 * then better to keep the small step whole than to give each thread so much of the large one.
 */
static bool reduces_steeply(const struct survey *survey, const struct step *step, struct rect rect,
                            double pixels)
{
    for (int i = 0; i < TASK_INPUTS; i++) {
        struct rect part = step_needs(step, rect, i);
        if (rect_is_empty(part) || !may_stream(survey, step, i))
            continue;
        const struct step *input = step->inputs[i];
        if ((step_bytes(input, part) > MAX_STREAMED_BYTES &&
             area(survey->demands[input->index].rect) > STEEP_REDUCTION * pixels) ||
            reduces_steeply(survey, input, part, pixels))
            return true;
    }
    return false;
}

static void survey_step(struct survey *survey, const struct step *step, struct probe probe)
{
    struct rect whole = survey->demands[step->index].rect;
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
        if (rect_is_empty(needs.least)) /* It lies off the middle, where strips are measured. */
            needs.least = demand.rect;
        double rows = (double)rect_intersect(needs.first, needs.below).height *
                      survey->rect.height / demand.rect.height;
        double columns = (double)rect_intersect(needs.first, needs.right).width *
                         survey->rect.width / demand.rect.width;
        survey->turns |= needs.below.x != needs.first.x;
        survey->shared_rows = fmax(survey->shared_rows, rows);
        survey->shared_columns = fmax(survey->shared_columns, columns);

        struct strips *read = &survey->strips[input->index];
        read->last_pass = max_int(read->last_pass, survey->pass);
        if (may_stream(survey, step, i) && rows <= MAX_SHARED_ROWS &&
            !reduces_steeply(survey, input, needs.least, area(demand.rect))) {
            read->role = STRIPS_STREAMED;
            survey->streams = true;
            survey->remade_rows = fmax(survey->remade_rows, rows);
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
    return (int)fmin(rows, rect.height);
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

/* The largest part of any streamed step that `rect` of this one is made from. */
static size_t streamed_bytes(const struct strips *strips, const struct step *step, struct rect rect)
{
    size_t most = 0;
    for (int i = 0; i < TASK_INPUTS; i++) {
        const struct step *input = step->inputs[i];
        struct rect part = step_needs(step, rect, i);
        if (!rect_is_empty(part) && strips[input->index].role == STRIPS_STREAMED)
            most = max_size(most,
                            max_size(step_bytes(input, part), streamed_bytes(strips, input, part)));
    }
    return most;
}

/* A strip, and how many times too much memory or time it takes. */
struct excess {
    struct rect strip;
    double factor;
};

static struct excess excess_of(const struct survey *survey, const struct step *step,
                               struct rect strip)
{
    double bytes = (double)streamed_bytes(survey->strips, step, strip);
    double seconds = survey->seconds * area(strip) / area(survey->rect);
    return (struct excess){strip, fmax(bytes / MAX_STREAMED_BYTES, seconds / MAX_STRIP_SECONDS)};
}

/* Of the two parts of that size in the strip's first and last corner. */
static struct excess worse_part(const struct survey *survey, const struct step *step,
                                struct rect strip, int width, int height)
{
    struct excess first = excess_of(survey, step, make_rect(strip.x, strip.y, width, height));
    struct excess last = excess_of(
        survey, step,
        make_rect(strip.x + strip.width - width, strip.y + strip.height - height, width, height));
    return first.factor >= last.factor ? first : last;
}

/* Halves a strip until it is small enough, or is so much margin that halving gains little. */
static struct rect shrink_strip(const struct survey *survey, const struct step *step,
                                struct rect strip)
{
    for (struct excess now = excess_of(survey, step, strip); now.factor > 1; strip = now.strip) {
        struct excess narrower =
            worse_part(survey, step, strip, divide_up(strip.width, 2), strip.height);
        struct excess lower =
            worse_part(survey, step, strip, strip.width, divide_up(strip.height, 2));
        double enough = fmax(0.8 * now.factor, 1);
        if (narrower.factor > enough && lower.factor > enough)
            break;
        /* The side with less margin goes first. Starting a run of memory costs like a margin. */
        bool prefers_narrower = fmax(survey->shared_columns, MIN_STRIP_SIDE) / strip.width <
                                survey->remade_rows / strip.height;
        now = narrower.factor <= enough && (prefers_narrower || lower.factor > enough) ? narrower
                                                                                       : lower;
    }
    return strip;
}

/* Into strips of at most that size. Returns the one that takes the most memory. */
static struct rect divide_pass(const struct survey *survey, const struct step *step, int columns,
                               int rows)
{
    struct strips *pass = &survey->strips[step->index];
    struct rect rect = survey->rect;
    int across = divide_up(rect.width, columns);
    size_t count = round_up((size_t)across * divide_up(rect.height, rows), pass->threads);
    pass->columns = columns;
    pass->rows = divide_up(rect.height, divide_up((int)count, across));
    pass->count = across * divide_up(rect.height, pass->rows);

    struct rect largest = strip_rect(pass, rect, 0);
    size_t most = 0;
    for (int i = 0; i < pass->count; i++) {
        struct rect strip = strip_rect(pass, rect, i);
        size_t bytes = work_bytes(survey->strips, step, strip);
        largest = bytes > most ? strip : largest;
        most = max_size(most, bytes);
    }
    pass->work_bytes = round_up(most, 64);
    return largest;
}

static void lay_out_pass(const struct step *step, const struct demand *demands,
                         struct strips *strips, int threads)
{
    struct rect rect = demands[step->index].rect;
    struct survey survey = {demands, strips, step->index, rect};
    int x = rect.x + rect.width / 2, y = rect.y + rect.height / 2, side = PROBE_SIDE;
    survey_step(
        &survey, step,
        (struct probe){rect_intersect(rect, make_rect(x - side, y - side, side, side)),
                       rect_intersect(rect, make_rect(x - side, y, side, side)),
                       rect_intersect(rect, make_rect(x, y - side, side, side)),
                       rect_intersect(rect, make_rect(x - side, y - side, 2 * side, 2 * side))});

    struct strips *pass = &strips[step->index];
    pass->threads = survey.seconds < MIN_PARALLEL_SECONDS ? 1 : threads;
    int rows = choose_rows(&survey);
    struct rect largest = divide_pass(&survey, step, choose_columns(&survey, rows), rows);
    struct rect shrunk = shrink_strip(&survey, step, largest);
    if (rect_equal(shrunk, largest))
        return;
    if (survey.shared_columns == 0 && survey.pixel_bytes > STEEP_REDUCTION * sizeof(struct pixel))
        pass->threads = min_int(pass->threads, MAX_STEEP_THREADS);
    divide_pass(&survey, step, shrunk.width, shrunk.height);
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
