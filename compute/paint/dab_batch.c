#include "compute/paint/dab_batch.h"

#define DABS_BETWEEN_CHECKS 256

/* Where the dab's own erasing can have no effect, it thins the paint instead. */
static void fold_erasing(const struct dab_batch *batch, struct dab_spec *spec)
{
    const struct dab_style *style = &batch->dabs.style;
    bool stays_opaque = !has_alpha(plan_shape(batch->plan).channels);
    if (style->paint != PAINT_ISOLATE && (style->paint != PAINT_NORMAL || !stays_opaque))
        return;
    if (spec->effect.erase > style->layer_effect.erase)
        spec->opacity *= (1 - spec->effect.erase) / (1 - style->layer_effect.erase);
    spec->effect.erase = 0;
}

bool dab_batch_add(struct dab_batch *batch, struct dab_spec spec, struct error *err)
{
    if (batch->dab_count >= batch->allowance)
        return fail_too_many_dabs(batch->plan, err);
    if (++batch->dab_count % DABS_BETWEEN_CHECKS == 0 &&
        !deadline_check(batch->plan->env.deadline, err))
        return false;
    fold_erasing(batch, &spec);
    return dab_list_add(&batch->dabs, &spec, err);
}

bool dab_batch_flush(struct dab_batch *batch, struct error *err)
{
    batch->painted = rect_union(batch->painted, batch->dabs.area);
    return stroke_buffer_paint(batch->buffer, batch->plan, &batch->dabs, batch->tip, batch->texture,
                               err);
}

bool dab_batch_sample(struct dab_batch *batch, double x, double y, double radius,
                      struct pixel *color, struct error *err)
{
    if (batch->sample_count++ >= batch->allowance)
        return fail_too_many_dabs(batch->plan, err);
    if (!deadline_check(batch->plan->env.deadline, err))
        return false;
    /* Kept on the picture, so that smudging drags in no emptiness from beyond its edge. */
    struct rect canvas = batch->dabs.canvas;
    struct dab probe = dab_of_spec(
        &(struct dab_spec){fmin(fmax(x, 0), canvas.width), fmin(fmax(y, 0), canvas.height),
                           fmin(fmax(radius, 1), MAX_DAB_RADIUS), .hardness = 0.5, .aspect = 1});
    return dab_batch_flush(batch, err) &&
           stroke_buffer_sample(batch->buffer, batch->plan, &probe, color, err);
}
