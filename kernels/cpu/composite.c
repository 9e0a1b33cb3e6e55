#include "kernels/maths/composite.h"
#include "kernels/cpu/keep.h"
#include "kernels/cpu/planar.h"
#include "kernels/host/painting.h"

struct spans {
    struct planar backdrop, source, mask;
    float coverage[PLANAR_PIXELS];
};

static void load_pattern(struct spans *spans, struct view pattern, int x, int y, int count)
{
    struct shape shape = pattern.at.shape;
    int period = min_int(count, shape.width);
    for (int done = 0; done < period;) {
        int column = (x + done) % shape.width, run = min_int(period - done, shape.width - column);
        planar_load(&spans->mask, pattern, column, y % shape.height, run);
        for (int i = 0; i < run; i++)
            planar_set(&spans->source, done + i, planar_get(&spans->mask, i));
        done += run;
    }
    for (int i = period; i < count; i++)
        planar_set(&spans->source, i, planar_get(&spans->source, i - period));
}

static void load_source(struct spans *restrict spans, const struct task *task,
                        const struct composite_args *restrict args, int x, int y, int count)
{
    struct planar *source = &spans->source;
    struct view picture = task->src[COMPOSITE_PICTURE];
    if (args->source == SOURCE_PICTURE)
        planar_load(source, picture, x - args->picture_x, y - args->picture_y, count);
    else if (args->source == SOURCE_PATTERN)
        load_pattern(spans, picture, x - args->picture_x, y - args->picture_y, count);
    else if (args->source == SOURCE_GRADIENT)
        for (int i = 0; i < count; i++)
            planar_set(source, i, gradient_at(args, x + i, y));
    else
        for (int i = 0; i < count; i++)
            planar_set(source, i, args->color);

    for (int i = 0; i < count; i++)
        source->a[i] = faded(planar_get(source, i), args->opacity).a;
    if (!args->masked)
        return;
    planar_load(&spans->mask, task->src[COMPOSITE_MASK], x - args->mask_x, y - args->mask_y, count);
    for (int i = 0; i < count; i++)
        source->a[i] *= mask_weight(planar_get(&spans->mask, i));
}

K_FN void blend_as(int mode, struct spans *spans, int count)
{
    for (int i = 0; i < count; i++)
        planar_set(&spans->backdrop, i,
                   blend_pixel(mode, planar_get(&spans->backdrop, i), planar_get(&spans->source, i),
                               spans->coverage[i]));
}

/* Whole vectors only, which spares each mode's loop the code for a tail. */
static void blend_spans(int mode, struct spans *spans, int count)
{
    count = (count + 15) & ~15;
#pragma GCC unroll 32
    for (int known = 0; known < BLEND_MODE_COUNT; known++)
        if (known == mode)
            blend_as(known, spans, count);
}

static void composite_row(struct spans *spans, const struct task *task,
                          const struct composite_args *args, struct rect part, int y)
{
    struct disc disc = args->disc;
    int round = args->round;
    for (int x = part.x, end = x + part.width; x < end; x += PLANAR_PIXELS) {
        int count = min_int(PLANAR_PIXELS, end - x);
        planar_load(&spans->backdrop, task->src[COMPOSITE_BACKDROP], x, y, count);
        load_source(spans, task, args, x, y, count);
        if (round)
            for (int i = 0; i < count; i++)
                spans->coverage[i] = side_coverage(round, disc, x + i, y);
        blend_spans(args->mode, spans, count);
        planar_store(&spans->backdrop, task->dst, x, y, count);
    }
}

static void over_row(u8 *restrict out, const u8 *restrict under, const u8 *restrict over, int count,
                     float opacity)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        u32 backdrop, source;
        memcpy(&backdrop, under + 4 * i, 4);
        memcpy(&source, over + 4 * i, 4);
        backdrop = over_rgba8(backdrop, source, opacity);
        memcpy(out + 4 * i, &backdrop, 4);
    }
}

void TIERED(cpu_composite)(const struct task *task, const void *kernel_args, void *scratch)
{
    const struct composite_args *args = kernel_args;
    struct rect part = rect_intersect(task->rect, args->area);
    struct spans spans = {0};
    for (int i = 0; i < PLANAR_PIXELS; i++)
        spans.coverage[i] = 1;

    for (int y = task->rect.y; y < task->rect.y + task->rect.height; y++) {
        keep_around(task, part, y, args->clears);
        if (!rect_holds(part, part.x, y))
            continue;
        if (composite_is_over_rgba8(task, args))
            over_row(view_at(task->dst, part.x, y), view_at(task->src[0], part.x, y),
                     view_at(task->src[COMPOSITE_PICTURE], part.x - args->picture_x,
                             y - args->picture_y),
                     part.width, args->opacity);
        else
            composite_row(&spans, task, args, part, y);
    }
}
