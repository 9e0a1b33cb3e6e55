#include "compute/paint/mypaint.h"

#include <setjmp.h>
#include <stdlib.h>

/* After five seconds libmypaint starts afresh: the first event must, and no other may. */
#define FIRST_EVENT_SECONDS 10
#define MAX_EVENT_SECONDS 4.99
#define MAX_ASPECT 1e6
/* What libmypaint allocates for a brush. */
#define ENGINE_BYTES (640 * KIB)

/* One piece, after all the earlier ones. */
struct journal {
    atomic_int references;
    struct journal *earlier;
    int pieces; /* With the earlier ones, as is `bytes`. */
    size_t bytes;
    struct pixel *samples;
    int sample_count, sample_capacity;
    int event_count;
    struct pen_event events[];
};

struct surface {
    MyPaintSurface base;
    MyPaintBrush *engine;
    const struct dab_spec *paint;
    struct dab_batch *batch; /* NULL while a piece is played back. */
    struct journal *piece;   /* Being written, or played back. */
    int samples_played;
    struct error *err;
    jmp_buf escape; /* Nothing that a surface returns can end libmypaint's loop over dabs. */
};

static int draw_dab(MyPaintSurface *base, float x, float y, float radius, float red, float green,
                    float blue, float opacity, float hardness, float target_alpha, float aspect,
                    float angle, float lock_alpha, float colorize)
{
    struct surface *self = CONTAINER_OF(base, struct surface, base);
    if (!self->batch)
        return true;
    struct dab_spec dab = {.aspect = 1};
    /* Extreme curves give NaN, which paints nothing but counts towards the limit. */
    if (isfinite(x + y + radius + aspect + angle))
        dab = (struct dab_spec){
            x,
            y,
            fminf(radius, MAX_DAB_RADIUS),
            clamp_unit(opacity),
            clamp_unit(hardness),
            fmin(fmaxf(aspect, 1), MAX_ASPECT),
            angle,
            {clamp_unit(red), clamp_unit(green), clamp_unit(blue), self->paint->color.alpha},
            {1 - clamp_unit(target_alpha), clamp_unit(lock_alpha), clamp_unit(colorize)},
            self->paint->ceiling,
        };
    if (!dab_batch_add(self->batch, dab, self->err))
        longjmp(self->escape, 1);
    return true;
}

static bool note_sample(struct journal *piece, struct pixel color, struct error *err)
{
    if (piece->sample_count == piece->sample_capacity) {
        int capacity = 2 * piece->sample_capacity + 16;
        struct pixel *samples = realloc(piece->samples, sizeof color * capacity);
        if (!samples)
            return fail_no_memory(err);
        piece->bytes += sizeof color * (capacity - piece->sample_capacity);
        piece->samples = samples;
        piece->sample_capacity = capacity;
    }
    piece->samples[piece->sample_count++] = color;
    return true;
}

static void get_color(MyPaintSurface *base, float x, float y, float radius, float *red,
                      float *green, float *blue, float *alpha)
{
    struct surface *self = CONTAINER_OF(base, struct surface, base);
    struct pixel color = {0};
    if (!self->batch) {
        if (self->samples_played < self->piece->sample_count)
            color = self->piece->samples[self->samples_played++];
    } else if (!dab_batch_sample(self->batch, x, y, radius, &color, self->err) ||
               !note_sample(self->piece, color, self->err)) {
        longjmp(self->escape, 1);
    }
    *red = color.r;
    *green = color.g;
    *blue = color.b;
    *alpha = color.a;
}

static void send_event(struct surface *surface, struct pen_event event)
{
    mypaint_brush_stroke_to(surface->engine, &surface->base, (float)event.x, (float)event.y,
                            (float)event.pressure, 0, 0, event.seconds);
}

static bool send_piece(const struct mypaint *mypaint, const struct dab_spec *paint,
                       struct journal *piece, struct dab_batch *batch,
                       const struct deadline *deadline, struct error *err)
{
    struct surface surface = {
        {draw_dab, get_color}, mypaint->engine, paint, batch, piece, .err = err};
    if (setjmp(surface.escape))
        return false;
    for (int i = 0; i < piece->event_count; i++) {
        if (!deadline_check(deadline, err))
            return false;
        send_event(&surface, piece->events[i]);
    }
    return true;
}

static bool play_back(const struct mypaint *mypaint, const struct deadline *deadline,
                      struct error *err)
{
    int count = mypaint->journal->pieces;
    struct journal **pieces = calloc(count, sizeof *pieces);
    if (!pieces)
        return fail_no_memory(err);
    for (struct journal *piece = mypaint->journal; piece; piece = piece->earlier)
        pieces[piece->pieces - 1] = piece;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = send_piece(mypaint, NULL, pieces[i], NULL, deadline, err);
    free(pieces);
    return ok;
}

/* Adds the events to the journal. */
static bool note_piece(struct mypaint *mypaint, const struct pen_event *events, int count,
                       struct error *err)
{
    struct journal *earlier = mypaint->journal;
    size_t bytes = sizeof *earlier + sizeof *events * count;
    struct journal *piece = malloc(bytes);
    if (!piece)
        return fail_no_memory(err);
    *piece = (struct journal){1, earlier, earlier ? earlier->pieces + 1 : 1,
                              (earlier ? earlier->bytes : 0) + bytes, .event_count = count};
    for (int i = 0; i < count; i++) {
        piece->events[i] = events[i];
        piece->events[i].seconds = fmin(events[i].seconds, MAX_EVENT_SECONDS);
    }
    if (!earlier)
        piece->events[0].seconds = FIRST_EVENT_SECONDS;
    mypaint->journal = piece;
    return true;
}

bool mypaint_draw(struct mypaint *mypaint, const struct dab_spec *paint, struct dab_batch *batch,
                  const struct pen_event *events, int count, struct error *err)
{
    const struct deadline *deadline = batch->plan->env.deadline;
    if (!count)
        return true;
    if (!mypaint->engine) {
        mypaint->engine = brush_start((const struct brush_settings *)mypaint->brush->data);
        if (!mypaint->engine)
            return fail_no_memory(err);
        if (mypaint->journal && !play_back(mypaint, deadline, err))
            return false;
    }
    return note_piece(mypaint, events, count, err) &&
           send_piece(mypaint, paint, mypaint->journal, batch, deadline, err);
}

void mypaint_continue(struct mypaint *mypaint, struct mypaint *old)
{
    *mypaint = (struct mypaint){buffer_retain(old->brush), atomic_exchange(&old->engine, NULL),
                                old->journal};
    if (old->journal)
        atomic_fetch_add_explicit(&old->journal->references, 1, memory_order_relaxed);
}

size_t mypaint_bytes(const struct mypaint *mypaint)
{
    return (mypaint->brush ? ENGINE_BYTES + mypaint->brush->capacity : 0) +
           (mypaint->journal ? mypaint->journal->bytes : 0);
}

void mypaint_free(struct mypaint *mypaint)
{
    if (mypaint->engine)
        mypaint_brush_unref(mypaint->engine);
    buffer_release(mypaint->brush);
    struct journal *journal = mypaint->journal;
    while (journal && atomic_fetch_sub(&journal->references, 1) == 1) {
        struct journal *earlier = journal->earlier;
        free(journal->samples);
        free(journal);
        journal = earlier;
    }
}
